package windows

import (
	"archive/zip"
	"fmt"
	"io/fs"
	"strings"
	"testing"
	"time"

	"github.com/hnsgate/hnsgate/test/build"
	"github.com/hnsgate/hnsgate/test/hnssim"
	"github.com/hnsgate/hnsgate/test/node"
	"github.com/hnsgate/hnsgate/test/recorder"
)

func TestTheProbeSeesALockedPlugin(t *testing.T) {
	s := deploy(t, node.Operator)
	s.BringUp()
	d := openDesk(t, s)
	d.awaitProbe("ready")
	unlock := s.Lock(s.Exe("calico"))
	d.awaitProbe("plugin: the real plugin cannot be started")
	unlock()
	d.awaitProbe("ready")
}

func TestUnderBGPAnOverlayStaysAFault(t *testing.T) {
	s := deploy(t, deployment("calico-bgp.conf"))
	s.WriteFile()
	s.HNS.AddEndpoint(s.HNS.AddNetwork(with(func(n *hnssim.Network) { n.Name = "Calico" })), "Calico_ep")
	s.Wrap(`"timeout": 2`)
	fails(t, s.Call("ADD", "held"), 11, "of type Overlay")
	s.AgeMarks(10 * time.Minute)
	exits(t, doctor(s, "--brief"), 1, "network: HNS network Calico is of type Overlay, not L2Bridge")
	getsAddress(t, s.Call("ADD", "web"))
	if s.HNS.Networks()[0].Type != "Overlay" {
		t.Fatal("the stand-in has made the network again, which Calico does not")
	}
	exits(t, doctor(s, "--brief"), 1, "network: HNS network Calico is of type Overlay, not L2Bridge")
}

func TestANetworkThatThePluginHasNotMadeAgainStaysAFault(t *testing.T) {
	s := deploy(t, node.Operator)
	s.BringUp()
	s.Wrap(`"timeout": 2`)
	build.Must(t, s.Recorder("calico").SetScript(recorder.Script{}))
	getsAddress(t, s.Call("ADD", "before"))
	succeeds(t, s.Call("DEL", "before"))
	s.HNS.DeleteNetworks(hnssim.All)
	fails(t, s.Call("ADD", "held"), 11, "network: ")
	s.AgeMarks(10 * time.Minute)
	exits(t, doctor(s, "--brief"), 0, "ready")
	getsAddress(t, s.Call("ADD", "web"))
	exits(t, doctor(s, "--brief"), 1, "network: HNS network Calico does not exist")
}

func TestARuntimeConfigThatCannotBeParsedIsNamed(t *testing.T) {
	t.Run("containerd's", func(t *testing.T) {
		s := deploy(t, node.Operator)
		s.BringUp()
		s.Write(containerdConfig, cniSection(`conf_dir = "C:\etc\cni\net.d"`))
		exits(t, doctor(s, "--brief"), 1, containerdConfig+": line 3")
		exits(t, s.Run(tool(s), "install"), 1, containerdConfig+": line 3")
	})
	t.Run("RKE2's", func(t *testing.T) {
		s := deploy(t, node.Operator)
		s.Write(`C:\etc\rancher\rke2\config.yaml`, "data-dir: C:\\rke2\nnode-label:\n\t- a\n")
		contains(t, unwrapLines(doctor(s)).Stdout, "warn folders", `config.yaml is not valid YAML`)
	})
}

func TestAReportNamesItsNodeAndItsTime(t *testing.T) {
	s := deploy(t, node.Operator)
	year := fmt.Sprint(time.Now().Year())[:3]
	contains(t, doctor(s, "--node-name", "win-7").Stdout, " on win-7 at "+year)
	contains(t, doctor(s, "--node-name", "win-7", "--json").Stdout, `"node": "win-7"`, `"time": "`+year)
}

func TestASavedNodeHasOnlyWhatWasParsedOfSubnetEnv(t *testing.T) {
	for _, tc := range []struct{ name, file string }{
		{"a comment", strings.Replace(node.SubnetEnv, "1450", "1450 # password swordfish", 1)},
		{"CR line ends", strings.ReplaceAll(node.SubnetEnv+"TOKEN=swordfish\n", "\n", "\r")},
		{"a key run into the last line", strings.TrimSpace(node.SubnetEnv) + "TOKEN=swordfish\n"},
		{"a key run into the MTU", strings.Replace(node.SubnetEnv, "1450", "1450TOKEN=swordfish", 1)},
	} {
		t.Run(tc.name, func(t *testing.T) {
			s := deploy(t, node.RKE2Flannel)
			s.BringUp()
			s.Write(node.SubnetFile, tc.file)
			s.Wrap(`"timeout": 0`)
			s.Call("ADD", "web")
			file := doctor(s, "--save", "-").Stdout
			archive, err := zip.NewReader(strings.NewReader(file), int64(len(file)))
			build.Must(t, err)
			for _, f := range archive.File {
				if content, _ := fs.ReadFile(archive, f.Name); strings.Contains(string(content), "swordfish") {
					t.Errorf("%s has it:\n%s", f.Name, content)
				}
			}
		})
	}
}

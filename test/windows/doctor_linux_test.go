package windows

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/hnsgate/hnsgate/test/agent"
	"github.com/hnsgate/hnsgate/test/build"
	"github.com/hnsgate/hnsgate/test/hnssim"
	"github.com/hnsgate/hnsgate/test/node"
)

const containerdConfig = `C:\Program Files\containerd\config.toml`

func cniSection(settings string) string {
	return "version = 2\n[plugins.\"io.containerd.grpc.v1.cri\".cni]\n" + settings
}

func TestTheRuntimesOwnConfigDecides(t *testing.T) {
	s := deploy(t, deployment("calico-vxlan.conf"))
	s.BringUp()
	s.Write(containerdConfig, cniSection(`conf_dir = "c:/etc/cni/net.d"`))
	contains(t, changesNothing(t, s, 1, tool(s), "install", "--dry-run"), `c:\etc\cni\net.d`, s.Conf)
	exits(t, doctor(s, "--brief"), 1, "folders: ", `c:\etc\cni\net.d (conf_dir in `+containerdConfig, s.Conf)

	s.Write(containerdConfig, `imports = ['C:\Program Files\containerd\conf.d\*.toml']`+"\n"+cniSection(`conf_dir = "c:/etc/cni/net.d"`))
	const imported = `C:\Program Files\containerd\conf.d\cni.toml`
	folders := fmt.Sprintf("conf_dir = '%s'\nbin_dir = '%s'\n", s.Conf, s.Bin)
	s.Write(imported, cniSection(folders))
	install(t, s)
	exits(t, unwrapLines(doctor(s)), 0, "from conf_dir in "+imported)

	s.Write(imported, cniSection(folders+"max_conf_num = 2"))
	exits(t, doctor(s, "--brief"), 1, "max_conf_num = 2")
	exits(t, s.Run(tool(s), "uninstall"), 0)
	contains(t, changesNothing(t, s, 1, tool(s), "install", "--dry-run"), "max_conf_num = 2")
}

func TestTheRemainsOfSeveralRuntimes(t *testing.T) {
	s := deploy(t, node.Operator)
	s.BringUp()
	s.Write(containerdConfig, cniSection(fmt.Sprintf("conf_dir = '%s'\nbin_dir = '%s'\n", s.Conf, s.Bin)))
	s.Write(`C:\etc\rancher\rke2\config.yaml`, "token: x\r\ndata-dir: 'C:\\rke2'\r\n")
	const rke2 = `C:\rke2\agent\etc\cni`
	s.Write(rke2+`\10-calico.conflist`, s.Unwrapped())
	contains(t, changesNothing(t, s, 1, tool(s), "install", "--dry-run"), rke2, s.Conf, "nothing shows which")
	contains(t, unwrapLines(doctor(s)).Stdout, "warn folders there are CNI configs in "+rke2, s.Conf)

	exits(t, s.Run(`C:\windows\system32\sc.exe`, "create", "containerd", "binpath=", `C:\Program Files\containerd\containerd.exe --run-service`), 0)
	exits(t, unwrapLines(doctor(s)), 0, "config in "+s.Conf, "it is registered as a service")
	s.StartIdle(`C:\rke2\bin\containerd.exe`)
	contains(t, unwrapLines(doctor(s)).Stdout, "config in "+rke2, `RKE2's data-dir in C:\etc\rancher\rke2\config.yaml; it is running`)
}

func TestAPathWithoutADriveIsOnTheRuntimes(t *testing.T) {
	s := deploy(t, node.RKE2Flannel)
	s.BringUp()
	s.AddDrive()
	s.Write(`C:\..\drive_d\nodes.json`, node.ClusterJSON(0))
	for _, args := range []string{"doctor --nodes nodes.json --node-name win-1", "wait --timeout 0", "install --conf-dir " + s.Conf[2:], "uninstall"} {
		out := s.Start(agent.Command{Args: append([]string{tool(s)}, strings.Fields(args)...), Dir: `D:\`}).Wait()
		exits(t, out, 0)
		if strings.Contains(out.Stdout, "D:") {
			t.Errorf("%s:\n%s", args, out)
		}
	}
}

func TestRKE2sMarkerShowsALeftoverThatWasNeverSeen(t *testing.T) {
	s := deploy(t, node.RKE2Calico)
	s.Write(`C:\var\lib\rancher\rke2\agent\lastBootTime.txt`, "a date")
	s.BringUp()
	s.Reboot()
	s.Wrap(long)
	startCalico(t, s, "web", false)
}

func TestDoctorSaysWhatIsThere(t *testing.T) {
	s := deploy(t, node.RKE2Flannel)
	s.BringUp()
	s.StartAgent()
	s.Put("flannel-win", s.Exe("flannel-win"))
	s.Activate(strings.NewReplacer("flannel.4096", "vxlan0", `"flannel-win",`, `"flannel-win", "readiness": {"timeout": 2},`).Replace(s.Config()))
	const there = "vxlan0 does not exist, only flannel.4096 (Overlay, 10.42.2.0/24, on 192.0.2.10)"
	fails(t, s.Call("ADD", "web"), 11, there, "under another name")
	exits(t, unwrapLines(doctor(s)), 1, there, "under another name")

	s.Unwrap()
	exits(t, doctor(s, "--brief"), 0, "ready\n")
	s.Write(s.Exe("flannel"), s.Read(s.Exe("flannel"))[:100])
	exits(t, doctor(s, "--brief"), 1, "plugin: the real plugin cannot be started")
	s.Put("flannel", s.Exe("flannel"))

	s.HNS.AddNetwork(with(func(n *hnssim.Network) { n.Type, n.Subnet = "L2Bridge", "10.42.7.0/24" }))
	exits(t, doctor(s, "--brief"), 1, "duplicate: ", "(Overlay, 10.42.2.0/24", "(L2Bridge, 10.42.7.0/24")
	s.Write(s.ConfPath(), strings.Replace(s.Unwrapped(), `  "cniVersion"`, "\u00a0\"cniVersion\"", 1))
	exits(t, doctor(s, "--brief"), 1, "line 3: the no-break space")
}

func TestDoctorComparesFiveThousandPeers(t *testing.T) {
	s := deploy(t, node.RKE2Flannel)
	reset(s, with(func(n *hnssim.Network) { n.RemoteRoutes = 5000 }))
	run := func(nodes string) agent.Output {
		s.Write(`C:\nodes.json`, nodes)
		return unwrapLines(s.Start(agent.Command{Args: []string{tool(s), "doctor", "--nodes", `C:\nodes.json`}, Env: []string{"HNSGATE_NODE_NAME=win-1"}}).Wait())
	}
	exits(t, run(node.ClusterJSON(5000)), 0, "the routes to all 5000 other Nodes are right", "Not checked: traffic")
	exits(t, run(strings.ReplaceAll(node.ClusterJSON(5001), `"198.18.64.7"`, `"198.18.0.1"`)), 1, "2 of 5001 differ", "peer7 is at 198.18.0.1", "peer5000 has no route")
	exits(t, run(strings.ReplaceAll(node.ClusterJSON(5000), ":4096}", ":1}")), 1, "peer0 has VNI 1, and this network 4096", "and 4995 more")
}

func TestDoctorWarnsOfFoldersThatCannotBeWritten(t *testing.T) {
	s := deploy(t, node.RKE2Flannel)
	s.BringUp()
	install(t, s)
	s.Mount(`C:\var\log`, true)
	s.Mount(`C:\var\lib\cni`, false)
	exits(t, unwrapLines(doctor(s)), 0, "warn writable "+node.StateDir+" cannot be written", `C:\var\log\hnsgate cannot be written: the disk is full`)
}

// The manual's recipe, on a node whose address goes a second after the network does.
func TestTheTeardownRecipe(t *testing.T) {
	s := deploy(t, node.RKE2Calico)
	s.BringUp()
	manual, err := os.ReadFile(filepath.Join(build.Root(), "docs", "commands.md"))
	build.Must(t, err)
	steps := regexp.MustCompile(`(?m)^\.\\calico-win\.exe (wait .*)$`).FindAllStringSubmatch(string(manual), -1)
	if len(steps) == 0 {
		t.Fatal("the manual has no recipe")
	}
	exe := tool(s)
	s.HNS.DeleteNetworks(hnssim.All)
	ended := build.Go(func() (out agent.Output) {
		for _, step := range steps {
			out = s.Run(append([]string{exe}, strings.Fields(step[1])...)...)
			if out.ExitCode != 0 {
				break
			}
		}
		return out
	})
	time.Sleep(time.Second)
	s.SetAdapter("Ethernet")
	time.Sleep(2 * time.Second)
	if len(ended) > 0 {
		t.Fatalf("it ended before the address was back: %s", <-ended)
	}
	s.SetAdapter("Ethernet", node.IP+"/24")
	exits(t, <-ended, 0)
}

func TestOnRKE2TheRunningContainerdsConfigDecides(t *testing.T) {
	s := deploy(t, node.RKE2Flannel)
	s.BringUp()
	s.Write(`C:\etc\rancher\rke2\config.yaml`, "node-label: a\ndata-dir: C:\\elsewhere\nnode-label: b\ndata-dir: C:\\var\\lib\\rancher\\rke2\n")
	const config = `C:\var\lib\rancher\rke2\agent\etc\containerd\other.toml`
	s.Write(config, cniSection(fmt.Sprintf("conf_dir = '%s'\nbin_dir = '%s'\n", s.Conf, s.Bin)))
	s.StartRKE2()
	s.StartIdle(s.Exe("containerd"), "-c", config)
	exits(t, unwrapLines(doctor(s)), 0, "ok folders from RKE2's data-dir in")
	s.Write(config, "version = 2\n")
	exits(t, doctor(s, "--brief"), 1, `folders: the runtime reads C:\Program Files\containerd\cni\conf`, s.Conf)
}

package windows

import (
	"archive/zip"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hnsgate/hnsgate/test/agent"
	"github.com/hnsgate/hnsgate/test/build"
	"github.com/hnsgate/hnsgate/test/node"
	"github.com/hnsgate/hnsgate/test/recorder"
)

var keepSaved = flag.String("keep-saved", "", "a folder for the saved nodes")

func onLinux(t *testing.T, args ...string) (stdout string, exitCode int) {
	cmd := exec.Command(build.Program(t, "linux", "flannel-win"), append([]string{"doctor"}, args...)...)
	cmd.Env = []string{"TZ=Asia/Tokyo"}
	out, _ := cmd.Output() // the exit code is checked
	return string(out), cmd.ProcessState.ExitCode()
}

func TestSavedNodes(t *testing.T) {
	upWithPod := func(t *testing.T, s node.Site) {
		s.BringUp()
		getsAddress(t, s.Call("ADD", "web"))
	}
	for _, tc := range []struct {
		name string
		node.Deployment
		brief string
		spoil func(*testing.T, node.Site)
	}{
		{"healthy", node.RKE2Flannel, "ready", upWithPod},
		{"no-network", node.RKE2Flannel, "subnet-file: ", func(t *testing.T, s node.Site) { fails(t, s.Call("ADD", "web"), 11) }},
		{"hns-down", node.RKE2Calico, "hns: ", func(_ *testing.T, s node.Site) { s.BringUp(); s.HNS.Fail(0x6b5) }},
		{"hns-hung", node.RKE2Flannel, "hns: ", func(t *testing.T, s node.Site) { s.BringUp(); t.Cleanup(s.HNS.Hang(isOwn)) }},
		{"no-adapter", node.RKE2Calico, "interface: ", func(_ *testing.T, s node.Site) { s.BringUp(); s.SetAdapter("Ethernet") }},
		{"leftover", node.RKE2Calico, "boot: ", func(t *testing.T, s node.Site) { upWithPod(t, s); s.Reboot() }},
		{"cut-off", node.RKE2Flannel, "cut-off: ", func(t *testing.T, s node.Site) { upWithPod(t, s); s.HNS.DeleteEndpoints("web_") }},
		{"degraded", node.RKE2Flannel, "ready", func(t *testing.T, s node.Site) { upWithPod(t, s); s.HNS.SetState("web_", 5) }},
		{"nat-config", node.RKE2Flannel, "shadow: ", func(_ *testing.T, s node.Site) {
			s.BringUp()
			s.Write(s.Conf+`\0-nat.conf`, `{"name": "nat", "type": "nat"}`)
		}},
		{"dns", node.RKE2Flannel, "dns: ", func(_ *testing.T, s node.Site) {
			s.BringUpIn(node.Cluster{Pods: 2, RemoteEndpoints: 3, Routes: 2, LoadBalancers: 2})
			s.HNS.DeleteLoadBalancers(node.DNS)
		}},
		{"pool-full", node.RKE2Flannel, "leases: ", func(t *testing.T, s node.Site) {
			s.BringUp()
			leakLeases(t, s, 253)
			for _, pod := range []string{"a", "b", "c"} {
				fails(t, s.Call("ADD", pod), 999)
			}
		}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			s := deploy(t, tc.Deployment)
			install(t, s, "--timeout", "1")
			s.StartAgent()
			tc.spoil(t, s)
			live, file := doctor(s, "--save", `C:\node.zip`, "--json", "--since", "1d", "--node-name", "win-1"), s.Path(`C:\node.zip`)
			contains(t, live.Stderr, "it has addresses and the names of pods")
			type judged struct{ Findings, CutOff json.RawMessage }
			var there, here judged
			out, code := onLinux(t, "--from", file, "--json", "--since", "1d")
			build.Must(t, errors.Join(json.Unmarshal([]byte(live.Stdout), &there), json.Unmarshal([]byte(out), &here)))
			if brief, _ := onLinux(t, "--from", file, "--brief"); code != live.ExitCode || !strings.HasPrefix(brief, tc.brief) ||
				string(here.Findings) != string(there.Findings) || string(here.CutOff) != string(there.CutOff) {
				t.Errorf("Windows: %d, %s\nLinux: %d, %s%s", live.ExitCode, live, code, brief, out)
			}
			if *keepSaved != "" {
				build.Must(t, os.WriteFile(filepath.Join(*keepSaved, "simulated-"+tc.name+".zip"), []byte(s.Read(`C:\node.zip`)), 0o644))
			}
		})
	}
}

func TestASavedNodeHasHNSsAnswersAndNoSecret(t *testing.T) {
	const secret = "swordfish"
	s := deploy(t, node.RKE2Calico)
	s.Activate(strings.Replace(s.Unwrapped(), `"type": "calico",`, `"type": "calico", "a": {"name": ["`+secret+`"]}, "b": "`+secret+`",`, 1))
	s.Write(s.Conf+`\20-broken.conf`, `{"name": `+secret)
	s.BringUpIn(node.Cluster{Pods: 2, RemoteEndpoints: 5, Routes: 3})
	install(t, s)
	s.StartIdle(`C:\agent\calico-node.exe`, "-felix", "--token="+secret)
	getsAddress(t, s.Call("ADD", "web"))
	build.Must(t, s.Recorder("calico").SetScript(recorder.Script{Stdout: `{"code": 999, "msg": "Unauthorized: ` + secret + `"}`, ExitCode: 1}))
	fails(t, s.Call("ADD", "other"), 999, secret)

	file := doctor(s, "--save", "-").Stdout
	archive, err := zip.NewReader(strings.NewReader(file), int64(len(file)))
	build.Must(t, err)
	var all strings.Builder
	for _, f := range archive.File {
		content, err := fs.ReadFile(archive, f.Name)
		build.Must(t, err)
		fmt.Fprintf(&all, "%s\n%s\n", f.Name, content)
	}
	for _, form := range []string{secret, "c3dvcmRmaXNo", "N3b3JkZmlza", "zd29yZGZpc2"} { // base64, at each alignment
		if i := strings.Index(all.String(), form); i >= 0 {
			t.Errorf("it has %s", all.String()[max(i-200, 0):i+10])
		}
	}
	contains(t, all.String(), "report.txt", "configs/00-hnsgate.conflist", `"System": "Windows `, `"Major":13`, "GET /networks/", `"Allocators"`, // a field that hcsshim drops
		"GET /endpoints/", `"TookMs"`, "calico-node", "token has expired", `"mode": "vxlan"`)

	s.Write(`C:\node.zip`, file)
	s.Write(`C:\nodes.json`, node.ClusterJSON(3))
	out, _ := onLinux(t, "--from", s.Path(`C:\node.zip`), "--nodes", s.Path(`C:\nodes.json`), "--node-name", "win-1")
	contains(t, out, "ok      node-address")
}

func TestDebug(t *testing.T) {
	s := deploy(t, node.RKE2Flannel)
	s.BringUp()
	s.Wrap("")
	const on = "HNSGATE_DEBUG=1"
	out := s.Start(agent.Command{Env: []string{on}, Args: []string{tool(s), "doctor", "--brief"}}).Wait()
	exits(t, out, 0, "debug: HNS GET /networks/: ", "answered in ", "debug: look: subnet-file ok, hns ok")
	if plain := doctor(s, "--brief"); out.Stdout != plain.Stdout || plain.Stderr != "" {
		t.Errorf("with it %q, and without it %q", out.Stdout, plain)
	}
	call := direct(s, "flannel-win", "ADD", `{"name": "flannel.4096", "cniVersion": "1.0.0", "token": "swordfish", "readiness": {"gateOnly": true}}`)
	call.Env = append(call.Env, on)
	if out := s.Start(call).Wait(); out.ExitCode != 0 || out.Stderr != "" || strings.Contains(s.Read(node.LogFile), "swordfish") {
		t.Errorf("%s\n%s", out, s.Read(node.LogFile))
	}
	contains(t, s.Read(node.LogFile), `"msg":"debug","verb":"ADD"`, "HNS GET /networks/", "look: ")
}

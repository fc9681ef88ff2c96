package windows

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/hnsgate/hnsgate/test/agent"
	"github.com/hnsgate/hnsgate/test/build"
	"github.com/hnsgate/hnsgate/test/node"
	"github.com/hnsgate/hnsgate/test/recorder"
)

const (
	rke2Logs     = node.RKE2Logs
	noAdapter    = "Error registering network: no adapter has 192.0.2.99"
	flanneldDied = "E1227 09:00:01.000000    4120 main.go:359] " + noAdapter + "\n" +
		"I1227 09:00:01.100000    4120 main.go:457] Stopping shutdownHandler...\n" +
		"I1227 09:00:01.200000    4120 main.go:460] Exiting\n"
)

func deployment(example string) node.Deployment {
	for _, d := range node.Deployments {
		if d.Example == example {
			return d
		}
	}
	panic("there is no " + example)
}

func TestADeadAgentIsQuoted(t *testing.T) {
	const pod = `C:\var\log\pods\kube-flannel_kube-flannel-ds-windows-amd64-x7k2p_0b1c\kube-flannel\`
	inCRIFormat := func(lines string) (log string) {
		for line := range strings.Lines(lines) {
			log += "2026-12-27T09:00:01.5Z stderr F " + line
		}
		return log
	}
	for _, tc := range []struct {
		name string
		node.Deployment
		dead, log, content, cause string
	}{
		{"RKE2 flannel", node.RKE2Flannel, "flanneld", rke2Logs + "flanneld.log", flanneldDied, noAdapter},
		{"host-gw in a HostProcess pod", node.HostGW, "flanneld", pod + "10.log", inCRIFormat(flanneldDied), noAdapter},
		{"Calico's services", deployment("calico-vxlan.conf"), "Felix", `C:\CalicoWindows\logs\calico-felix.log`,
			"2026-12-27 09:00:01.000 [FATAL][4120] felix/daemon.go 12: the datastore is unreachable\r\n", "the datastore is unreachable"},
		{"kube-proxy", node.RKE2Flannel, "kube-proxy", rke2Logs + "kube-proxy.log",
			`E1227 09:00:01.000000    4120 run.go:74] "command failed" err="no source VIP"` + "\n", `"command failed" err="no source VIP"`},
	} {
		t.Run(tc.name, func(t *testing.T) {
			s := deploy(t, tc.Deployment)
			s.BringUpIn(node.Cluster{Pods: 1, Routes: 1})
			if tc.dead == "kube-proxy" {
				s.StartNetworkAgent()
			} else {
				s.StartKubeProxy()
			}
			exits(t, doctor(s, "--brief"), 0, "ready") // with one sign it only warns
			if strings.HasPrefix(tc.log, pod) {
				s.Write(pod+"9.log", inCRIFormat(strings.Replace(flanneldDied, "99", "1", 1)))
			}
			s.Write(tc.log, tc.content)
			want := []string{"agent: " + tc.dead + " is not running", " ago in " + tc.log + ": " + tc.cause}
			exits(t, unwrapLines(doctor(s, "--save", `C:\node.zip`)), 1, want[1])
			out, code := onLinux(t, "--from", s.Path(`C:\node.zip`), "--brief")
			exits(t, agent.Output{Stdout: out, ExitCode: code}, 1, want[0], "doctor has the last error of "+tc.dead)
			if strings.Contains(out, tc.cause) {
				t.Errorf("the probe quotes the log: %s", out)
			}
			says(t, s.Start(agent.Command{Args: []string{tool(s), "install", "--watch"}}), want[1])
			succeeds(t, s.Call("RELOAD", ""))
			getsAddress(t, s.Call("ADD", "web"))
		})
	}
}

func TestAnAgentsErrorIsNeverInAPodsEvent(t *testing.T) {
	s := deploy(t, node.RKE2Flannel)
	s.Wrap(`"timeout": 0`)
	log := rke2Logs + "flanneld.log"
	s.Write(log, "")
	f, err := os.OpenFile(s.Path(log), os.O_WRONLY, 0)
	build.Must(t, err)
	_, err = f.WriteAt([]byte("\n"+flanneldDied), 1<<30) // the rest is a hole
	build.Must(t, errors.Join(err, f.Close(), os.Chtimes(s.Path(log), time.Time{}, time.Now().Add(-time.Minute))))
	exits(t, unwrapLines(doctor(s)), 1, "fail subnet-file ", noAdapter)
	if r := s.Call("ADD", "web"); r.Code != 11 || strings.Contains(r.Err, noAdapter) {
		t.Errorf("got %+v", r)
	}
	defer s.Lock(log)()
	exits(t, unwrapLines(doctor(s)), 1, "the log of flanneld is "+log)
}

func TestCalicosInstallerIsQuotedWhereThereIsNoConfig(t *testing.T) {
	s := deploy(t, node.Operator)
	s.Remove(s.ConfPath())
	s.Write(`C:\var\log\pods\calico-system_calico-node-windows-x_1\install-cni\3.log`,
		"2026-12-27T09:00:01Z stderr F 2026-12-27 09:00:01.000 [FATAL][1] cni-installer/<nil> <nil>: Unable to create token\n")
	exits(t, unwrapLines(doctor(s, "--conf-dir", s.Conf)), 1, "fail config ", "the last error of Calico's installer", "3.log: Unable to create token")
}

func TestAdviceFitsTheNode(t *testing.T) {
	t.Run("no advice on a healthy node", func(t *testing.T) {
		s := deploy(t, node.RKE2Flannel)
		s.BringUp()
		if out := doctor(s); out.ExitCode != 0 || strings.Contains(out.Stdout, "firewall") {
			t.Error(out)
		}
	})
	withoutAPIVersion := func(s node.Site) string { return strings.Replace(s.Unwrapped(), `"apiVersion": 2,`, "", 1) }
	t.Run("no apiVersion", func(t *testing.T) {
		s := deploy(t, node.RKE2Flannel)
		s.BringUp()
		s.Activate(withoutAPIVersion(s))
		contains(t, doctor(s).Stdout, "apiVersion")
	})
	t.Run("a warning explains the plugin's failures", func(t *testing.T) {
		s := deploy(t, node.RKE2Flannel)
		s.BringUp()
		s.Activate(withoutAPIVersion(s))
		install(t, s)
		s.Put("recorder", s.Exe("win-overlay"))
		build.Must(t, s.Recorder("win-overlay").SetScript(recorder.Script{Stdout: `{"code": 999, "msg": "no container"}`, ExitCode: 1}))
		for _, pod := range []string{"a", "b", "c"} {
			fails(t, s.Call("ADD", pod), 999)
		}
		exits(t, doctor(s, "--brief"), 1, "plugin-errors: ", `add "apiVersion": 2`)
	})
}

func TestACrashLoopFailsTheProbeAlthoughTheProcessIsThere(t *testing.T) {
	s := deploy(t, node.RKE2Flannel)
	s.BringUp()
	s.StartAgent()
	var log string
	for pid := range 3 {
		log += fmt.Sprintf("E%s %d main.go:359] https://u:hunter2@h is refused\n", time.Now().Format("0102 15:04:05.000000"), 70001+pid)
	}
	s.Write(rke2Logs+"flanneld.log", asUTF16(log+"I"+time.Now().Format("0102 15:04:05.000000")+" 70004 main.go:1] Starting\n"))
	exits(t, doctor(s, "--brief"), 1, "agent: flanneld keeps restarting")
	exits(t, unwrapLines(doctor(s)), 1, "https://u:[blank]@h is refused")
}

func TestTheNodeSaysWhereALogIs(t *testing.T) {
	const died = "fatal error: out of memory\n\ngoroutine 1:\n"
	t.Run("nssm", func(t *testing.T) {
		s := deploy(t, node.RKE2Flannel)
		s.BringUp()
		s.StartNetworkAgent()
		exits(t, s.Run(`C:\windows\system32\sc.exe`, "create", "proxy", "binpath=", `C:\k\nssm.exe`), 0)
		for name, value := range map[string]string{"Application": `C:\k\kube-proxy.exe`, "AppStderr": `C:\k\err.txt`} {
			exits(t, s.Run(`C:\windows\system32\reg.exe`, "add", `HKLM\SYSTEM\CurrentControlSet\Services\proxy\Parameters`, "/v", name, "/d", value, "/f"), 0)
		}
		s.Write(`C:\k\err.txt`, died)
		exits(t, unwrapLines(doctor(s)), 1, "kube-proxy is not running", `C:\k\err.txt: fatal error: out of memory`)
	})
	t.Run("an argument", func(t *testing.T) {
		s := deploy(t, node.RKE2Flannel)
		s.Write(`C:\logs\f.txt`, died)
		s.StartIdle(`C:\agent\flanneld.exe`, `--log-file=C:\logs\f.txt`)
		exits(t, unwrapLines(doctor(s)), 1, `C:\logs\f.txt: fatal error: out of memory`)
	})
	t.Run("a container's name", func(t *testing.T) {
		s := deploy(t, node.Operator)
		s.Write(`C:\var\log\pods\kube-system_calico-node-windows-x7k2p_1\calico-node-startup\0.log`, died)
		exits(t, unwrapLines(doctor(s)), 1, `0.log: fatal error: out of memory`)
	})
}

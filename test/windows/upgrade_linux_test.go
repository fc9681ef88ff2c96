package windows

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hnsgate/hnsgate/test/agent"
	"github.com/hnsgate/hnsgate/test/build"
	"github.com/hnsgate/hnsgate/test/node"
)

func TestWhatIsSkippedIsShown(t *testing.T) {
	s := deploy(t, node.RKE2Calico)
	s.BringUp()
	const notice = "skipping boot, dns; to check everything again, run install with --skip="
	exits(t, s.Run(tool(s), "install", "--service=false", "--skip", "boot,dns"), 0, notice)
	exits(t, unwrapLines(doctor(s)), 0, "ok skip "+notice)
	watch := s.Start(agent.Command{Args: []string{tool(s), "install", "--watch"}})
	says(t, watch, "the node is ready")
	if first, _, _ := strings.Cut(watch.Kill().Stdout, "\n"); !strings.Contains(first, `readiness.skip ["boot","dns"]`) {
		t.Errorf("the watcher's first line is %s", first)
	}

	s.Write(settingsFile, asUTF16(strings.Replace(s.Read(settingsFile), `"boot"`, `"bot"`, 1)))
	exits(t, s.Run(tool(s), "install"), 0, `warning: skip: unknown value "bot"`)
	succeeds(t, s.Call("RELOAD", ""))
	getsAddress(t, s.Call("ADD", "web"))
	exits(t, unwrapLines(doctor(s)), 0, `warn skip skip: unknown value "bot"`)
	install(t, s, "--skip=")
	if out := doctor(s); strings.Contains(out.Stdout, "skip") || len(s.List(s.Conf)) != 2 {
		t.Errorf("the folder has %v, and doctor says %s", s.List(s.Conf), out)
	}
}

func TestANewerBinaryUpgradesTheServiceToo(t *testing.T) {
	s := deploy(t, node.RKE2Flannel)
	s.BringUp()
	install(t, s, "--service")
	build.Eventually(t, "the service runs", func() bool { return strings.Contains(s.Read(node.LogFile), "the node is ready") })
	next := release(s, 2)
	s.Write(serviceProgram(s)+".new.tmp", "")
	unlock := s.Lock(serviceProgram(s) + ".new.tmp") // the new program cannot be put beside the old
	exits(t, s.Run(next, "install"), 1)
	contains(t, unwrapLines(doctor(s)).Stdout, "ok follows")
	unlock()
	out := s.Run(next, "install")
	exits(t, out, 0, "done: replace "+serviceProgram(s))
	time.Sleep(1500 * time.Millisecond)
	if s.Read(installed(s)) != s.Read(next) || len(s.Processes(`Files\hnsgate`)) != 1 {
		t.Errorf("install says:\n%s", out)
	}
}

func TestUninstallRemovesTheMetricsAndTheRegistryKeys(t *testing.T) {
	const metrics = `C:\metrics\hnsgate.prom`
	for _, how := range []string{"--service", "--watch"} {
		t.Run(how, func(t *testing.T) {
			s := deploy(t, node.RKE2Calico)
			s.BringUp()
			watcher := s.Start(agent.Command{Args: []string{tool(s), "install", how, "--metrics-file", metrics}})
			build.Eventually(t, "it reports", func() bool { return strings.Contains(s.Read(metrics), "hnsgate_ready 1") })
			watcher.Kill()
			keys := func() string { return s.Run(`C:\windows\system32\reg.exe`, "query", `HKLM\SOFTWARE`).Stdout }
			contains(t, keys(), "hnsgate")
			exits(t, s.Run(tool(s), "uninstall"), 0)
			if s.Read(metrics) != "" || strings.Contains(keys(), "hnsgate") {
				t.Errorf("left: %v and %s", s.List(`C:\metrics`), keys())
			}
		})
	}
}

func TestRepairWithoutCrictlStillInstalls(t *testing.T) {
	s := deploy(t, node.RKE2Flannel)
	s.BringUp()
	watch := s.Start(agent.Command{Args: []string{tool(s), "install", "--watch", "--repair"}})
	says(t, watch, "fail repair: no pod can be repaired: --repair needs crictl")
	exits(t, unwrapLines(doctor(s)), 1, "mode enforce", "fail repair")
}

func TestRepairTakesTheEndpointFromContainerdsConfigAndIgnoresFinishedJobs(t *testing.T) {
	s := deploy(t, node.Operator)
	s.Write(containerdConfig, cniSection("conf_dir = '"+s.Conf+"'\nbin_dir = '"+s.Bin+"'\n[grpc]\naddress = '"+node.CRIEndpoint+"'\n"))
	s.BringUpIn(node.Cluster{Pods: 1})
	s.HNS.DeleteEndpoints("sandbox0")
	runtime := s.ServeCRI(func(string) error { return nil })
	runtime.Run("sandbox0", nil, nil)
	runtime.AddFinishedJobs(1500)
	says(t, s.Start(agent.Command{Args: []string{tool(s), "install", "--watch", "--repair"}}), "repaired default/pod0")
}

// Wine shows a link to a folder as a junction.
func TestAnAdministratorsLinkAtVar(t *testing.T) {
	for _, tc := range []struct {
		name, target string
		isFollowed   bool
	}{
		{"to a second disk", `C:\..\drive_d`, true},
		{"to a folder on it", `C:\..\drive_d\var`, true},
		{"into Windows", `C:\windows\var`, false},
	} {
		t.Run(tc.name, func(t *testing.T) {
			s := deploy(t, node.Operator)
			s.AddDrive()
			target := filepath.Clean(s.Path(tc.target))
			build.Must(t, os.MkdirAll(target, 0o755))
			build.Must(t, os.Symlink(target, s.Path(`C:\var`)))
			s.Wrap(`"timeout": 0`)
			fails(t, s.Call("ADD", "web"), 11)
			if isLogged := s.Read(node.LogFile) != ""; isLogged != tc.isFollowed {
				t.Errorf("it has logged: %t", isLogged)
			}
		})
	}
}

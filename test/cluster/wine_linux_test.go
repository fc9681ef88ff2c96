package cluster

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hnsgate/hnsgate/test/agent"
	"github.com/hnsgate/hnsgate/test/build"
	"github.com/hnsgate/hnsgate/test/node"
)

const (
	windowsMetrics  = `C:\Program Files (x86)\an exporter\hnsgate.prom`
	windowsSettings = `C:\Program Files\hnsgate\settings.json`
)

// windowsPod runs the chart's own command lines on a simulated Windows node.
type windowsPod struct {
	t         *testing.T
	site      node.Site
	process   node.Process
	readiness []string
}

func startWindowsPod(t *testing.T, s node.Site, values ...string) *windowsPod {
	container, readiness := commandLines(t, render(t, append([]string{"--set", "cni=calico"}, values...)...))
	return &windowsPod{t: t, site: s, process: s.Start(inPod(container)), readiness: readiness}
}

// commandLines returns the container's and the probe's, as kubelet expands them and the runtime passes them to cmd.
func commandLines(t *testing.T, manifest string) (container, readiness []string) {
	manifest = strings.ReplaceAll(manifest, "$(HNSGATE_HOST_IP)", node.IP)
	var lists [3][]string
	for i, match := range regexp.MustCompile(`(?m)^ +(?:command|args): (.*)$`).FindAllStringSubmatch(manifest, -1) {
		build.Must(t, json.Unmarshal([]byte(match[1]), &lists[i]))
	}
	return append(lists[0], lists[1]...), lists[2]
}

func inPod(args []string) agent.Command {
	return agent.Command{
		Args: append([]string{"cmd", "/c"}, args...),
		Env:  []string{`CONTAINER_SANDBOX_MOUNT_POINT=C:\hpc`, "HNSGATE_HOST_IP=198.51.100.7"},
	}
}

// exec runs a command line as kubectl exec would, and fails the test if that fails.
func (p *windowsPod) exec(line string) {
	p.t.Helper()
	if out := p.site.Start(inPod(strings.Fields(line))).Wait(); out.ExitCode != 0 {
		p.t.Fatalf("%s: exit code %d:\n%s", line, out.ExitCode, out)
	}
}

func (p *windowsPod) says(text string) {
	p.t.Helper()
	p.awaitOutput("the pod says "+text, p.process.Peek, func(out agent.Output) bool { return strings.Contains(out.Stdout, text) })
}

func (p *windowsPod) awaitProbe(exitCode int, text string) {
	p.t.Helper()
	probe := func() agent.Output { return p.site.Start(inPod(p.readiness)).Wait() }
	p.awaitOutput("the probe says "+text, probe, func(out agent.Output) bool {
		return out.ExitCode == exitCode && strings.Contains(out.Stdout, text)
	})
}

func (p *windowsPod) awaitOutput(what string, get func() agent.Output, isWanted func(agent.Output) bool) {
	p.t.Helper()
	var last agent.Output
	defer func() {
		if !isWanted(last) {
			p.t.Logf("the last output was:\n%s", last)
		}
	}()
	build.Eventually(p.t, what, func() bool {
		last = get()
		return isWanted(last)
	})
}

// end kills cmd's children too, as the runtime does.
func (p *windowsPod) end() {
	for _, pid := range p.site.Processes(`C:\hpc`) {
		// The last probe may be about to exit.
		if err := syscall.Kill(pid, syscall.SIGKILL); !errors.Is(err, syscall.ESRCH) {
			build.Must(p.t, err)
		}
	}
	p.process.Wait()
}

// The node starts as the pod of 6d7a402's chart has left it: enforcing, with its config withdrawn.
func TestTheWindowsCommandLinesUnderWine(t *testing.T) {
	s := node.Deploy(t, node.Operator)
	s.BringUp()
	s.SetAdapter("Backup", "198.51.100.7/24")
	s.Put("calico-win", `C:\hpc\hnsgate\calico-win.exe`)
	s.Put("flannel-win", `C:\hpc\hnsgate\flannel-win.exe`)
	s.Put("crictl", s.Exe("crictl"))
	s.Put("svcctl", `C:\svcctl.exe`)
	for name, dir := range map[string]string{"00-hnsgate.conflist.withdrawn": s.Conf, "calico-win.conflist.backup": node.StateDir} {
		stored, err := os.ReadFile(filepath.Join(build.Root(), "test", "windows", "testdata", "6d7a402", name))
		build.Must(t, err)
		s.Write(dir+`\`+name, string(stored))
	}
	enforcing := []string{
		"--set", "mode=enforce,repair=true,repairSkip={a,b=c},holdForHostIP=true,extraArgs={--timeout,5}",
		"--set-literal", "metricsFile=" + windowsMetrics,
	}

	pod := startWindowsPod(t, s, enforcing...)
	pod.says("warn host-ip") // The service has got that address through the settings.
	pod.says("the node is ready")
	build.Eventually(t, "the service has metrics", func() bool { return strings.Contains(s.Read(windowsMetrics), `mode="enforce"`) })
	pod.awaitProbe(0, "ready\n")
	if settings := s.Read(windowsSettings); !strings.Contains(settings, `"dns"`) {
		t.Fatalf("the node has lost what it skipped: %s", settings)
	}
	if configs := s.List(s.Conf); len(configs) != 2 {
		t.Fatalf("the config folder has %v", configs)
	}

	// Without its pod the gate stays, through an upgrade that takes the binary, and a reboot.
	pod.end()
	s.Remove(s.Exe("hnsgate-calico"))
	s.Reboot()
	build.Eventually(t, "the service restores the binary", func() bool { return s.Read(s.Exe("hnsgate-calico")) != "" })
	early := s.Call("ADD", "early")
	if !regexp.MustCompile(`not ready after \S+: boot: `).MatchString(early.Err) {
		t.Errorf("an early pod: %+v", early)
	}
	if early.Took() < 5*time.Second {
		t.Errorf("an early pod was held for only %s", early.Took())
	}
	if config := s.Read(s.Conf + `\00-hnsgate.conflist`); !strings.Contains(config, `"timeout": "5"`) {
		t.Errorf("the timeout from extraArgs is not in %s", config)
	}

	// The manual's off switch outlasts the next pod.
	_, offSwitch, _ := strings.Cut(manualsLine(t, "install --observe --repair=false"), "cmd /c ")
	pod.exec(strings.ReplaceAll(strings.Trim(offSwitch, "'"), "flannel-win", "calico-win"))
	pod = startWindowsPod(t, s, enforcing...)
	pod.says("pod default/early is held: boot: ") // That was before the pod was there.
	pod.says("switched to observe by hand")
	pod.says("repair was turned off on this node by hand")
	pod.says("mode observe: no pod is held")
	pod.end()

	pod = startWindowsPod(t, s, "--set", "skip={boot}")
	pod.says("settings: mode observe, repair false, service true")
	pod.awaitProbe(0, "ready\n")

	// The pod leaves a service that is disabled, and starts one that is only down.
	pod.exec(`C:\svcctl.exe disable`)
	pod.exec(`C:\svcctl.exe stop`)
	pod.awaitProbe(1, "the service hnsgate is not running")
	pod.exec(`C:\svcctl.exe automatic`)
	pod.says("done: start the service hnsgate")
	pod.awaitProbe(0, "ready\n")

	pod.exec(`C:\hpc\hnsgate\calico-win.exe uninstall`)
	pod.awaitProbe(1, "delete this pod to install it again")
	pod.end()
	pod = startWindowsPod(t, s, "--set", "skip={boot}", "--set-literal", "metricsFile="+windowsMetrics)
	pod.awaitProbe(0, "ready\n")
	build.Eventually(t, "the service has metrics", func() bool { return s.Read(windowsMetrics) != "" })
	pod.end()

	// mode=off takes the gate away although cni names the other binary.
	off := []string{"--set", "mode=off,cni=flannel"}
	_, pod.readiness = commandLines(t, render(t, off...))
	pod.awaitProbe(1, "hnsgate is not removed yet")
	pod = startWindowsPod(t, s, off...)
	pod.awaitProbe(0, "removed\n")
	pod.says("stays at")
	if configs := s.List(s.Conf); len(configs) != 1 {
		t.Errorf("the config folder has %v", configs)
	}
	for _, path := range []string{windowsSettings, windowsMetrics, s.Exe("hnsgate-calico")} {
		if s.Read(path) != "" {
			t.Errorf("%s is left:\n%s", path, pod.process.Peek())
		}
	}
	build.Eventually(t, "the last probe has exited", func() bool { return len(s.Processes(`C:\hpc`)) <= 1 })
	if len(s.Processes(`C:\hpc`)) != 1 {
		t.Errorf("the pod does not keep running:\n%s", pod.process.Peek())
	}
}

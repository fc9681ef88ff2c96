package cli

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hnsgate/hnsgate/internal/host/hosttest"
	"github.com/hnsgate/hnsgate/internal/ops/install"
	"github.com/hnsgate/hnsgate/internal/profile"
	"github.com/hnsgate/hnsgate/internal/sys/process"
)

// The runtime sets up its signal handling at the first use, which must not be in a synctest bubble.
func init() {
	_, stop := untilStopped(context.Background())
	stop()
}

// podService is a service that runs nothing.
type podService struct {
	mu         sync.Mutex
	line       []string
	isRunning  bool
	isDisabled bool
	startErr   error
}

func (s *podService) with(use func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	use()
}

func (s *podService) CommandLine() (line []string) {
	s.with(func() { line = s.line })
	return line
}

func (s *podService) StartsAtBoot() (starts bool) {
	s.with(func() { starts = s.line != nil && !s.isDisabled })
	return starts
}

func (s *podService) IsRunning() (isRunning bool) {
	s.with(func() { isRunning = s.isRunning })
	return isRunning
}

func (s *podService) Register(line []string) error {
	s.with(func() { s.line = line })
	return nil
}

func (s *podService) Start() (err error) {
	s.with(func() {
		err = s.startErr
		s.isRunning = err == nil
	})
	return err
}

func (s *podService) Stop() error {
	s.with(func() { s.isRunning = false })
	return nil
}

func (s *podService) Delete() error { return s.Register(nil) }

// podNode is a node with a service, on which either binary can be run.
type podNode struct {
	*hosttest.Node
	t       *testing.T
	service *podService
	profile profile.Profile
}

func newPodNode(t *testing.T) *podNode {
	return &podNode{Node: newNode(t), t: t, service: &podService{}, profile: profile.Flannel}
}

// podOutput is written by several goroutines, as stdout is.
type podOutput struct {
	mu   sync.Mutex
	text strings.Builder
}

func (o *podOutput) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *podOutput) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

func (n *podNode) runUntil(ctx context.Context, line string) (code int, output string) {
	var out podOutput
	c := command{machine: n.Node, service: n.service, profile: n.profile, stdout: &out, stderr: &out}
	code = c.run(ctx, append(strings.Fields(line), "--conf-dir", n.Path("net.d"), "--bin-dir", n.Path("bin")))
	return code, out.String()
}

// expect runs a command, and ends it after 5 s of virtual time if it keeps running.
func (n *podNode) expect(line string, wantCode int, want string) (output string) {
	n.t.Helper()
	ctx, cancel := context.WithTimeout(n.t.Context(), 5*time.Second)
	defer cancel()
	code, out := n.runUntil(ctx, line)
	if code != wantCode {
		n.t.Errorf("%s: exit code %d, want %d:\n%s", line, code, wantCode, out)
	}
	if !strings.Contains(out, want) {
		n.t.Errorf("%s: %q is not in:\n%s", line, want, out)
	}
	return out
}

// asPod are the flags that the chart always gives.
const asPod = "install --pod --service --timeout= --repair= --repair-skip= "

func TestAPodLeavesWhatAnOperatorHasSwitchedOff(t *testing.T) {
	const (
		enforcing = asPod + "--enforce --repair --repair-skip=a --timeout 7s"
		observing = asPod + "--observe --timeout 7s"
		off       = "install --observe --repair=false"
	)
	for _, tc := range []struct {
		name        string
		commands    []string
		want        string
		wantNotices int
	}{
		{"a reboot", []string{enforcing, enforcing}, "enforce, holds 7s, repair true", 0},
		{"a reboot after the off switch", []string{enforcing, off, enforcing}, "observe, holds 0s, repair false", 2},
		{"two reboots", []string{enforcing, off, enforcing, enforcing}, "observe, holds 0s, repair false", 2},
		{"only the mode is off", []string{enforcing, "install --observe", enforcing}, "observe, holds 0s, repair true", 1},
		{"only repair is off", []string{enforcing, "install --repair=false", enforcing}, "enforce, holds 7s, repair false", 1},
		{"a plain install in between", []string{enforcing, off, "install", enforcing}, "observe, holds 0s, repair false", 2},
		{"the operator's own timeout", []string{enforcing, "install --observe --timeout 2s", enforcing}, "observe, holds 2s, repair true", 1},
		{"the other values apply", []string{enforcing, off, enforcing + " --timeout 9s", "install --enforce"}, "enforce, holds 9s, repair false", 0},
		{"switched on again", []string{enforcing, off, "install --enforce --repair", enforcing}, "enforce, holds 7s, repair true", 0},
		{"both values change, and back", []string{enforcing, off, observing, enforcing}, "enforce, holds 7s, repair true", 0},
		{"only the mode changes", []string{enforcing, off, observing + " --repair", enforcing}, "enforce, holds 7s, repair false", 1},
		{"only repair changes", []string{enforcing, off, asPod + "--enforce", enforcing}, "observe, holds 0s, repair true", 1},
		{"a hold while observing", []string{observing, "install --observe", observing}, "observe, holds 0s, repair false", 1},
		{"the chart begins to hold while observing", []string{asPod + "--observe", observing}, "observe, holds 7s, repair false", 0},
		{"what was switched on by hand does not stay", []string{asPod + "--observe", "install --enforce --repair", asPod + "--observe"}, "observe, holds 0s, repair false", 0},
		{"the first pod", []string{off, enforcing}, "enforce, holds 7s, repair true", 0},
		{"uninstall forgets the last pod", []string{enforcing, "uninstall", off, enforcing}, "enforce, holds 7s, repair true", 0},
	} {
		t.Run(tc.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				n := newPodNode(t)
				var out string
				for _, line := range tc.commands {
					out = n.expect(line, 0, "")
				}
				s, err := install.LoadSettings(n)
				if err != nil {
					t.Fatal(err)
				}
				if got := fmt.Sprintf("%s, holds %s, repair %t", s.Mode, s.Gate().Timeout, s.Repair); got != tc.want {
					t.Errorf("the node has %s, want %s", got, tc.want)
				}
				if got := strings.Count(out, "by hand, and stays so"); got != tc.wantNotices {
					t.Errorf("the last command has %d notices, want %d:\n%s", got, tc.wantNotices, out)
				}
			})
		})
	}
}

func TestTheOffSwitchStaysOffWhenTheSettingsAreLost(t *testing.T) {
	for name, spoil := range map[string]func(*podNode){
		"broken":  func(n *podNode) { n.Write("settings/settings.json", "{\n,") },
		"deleted": func(n *podNode) { n.Remove("settings/settings.json") },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				n := newPodNode(t)
				n.expect(asPod+"--enforce", 0, "mode enforce")
				n.expect("install --observe", 0, "mode observe")
				spoil(n)
				n.expect(asPod+"--enforce", 0, "mode observe: no pod is held")
			})
		})
	}
}

func TestThePodStartsAServiceThatIsDown(t *testing.T) {
	for _, tc := range []struct {
		name        string
		event       func(*podNode)
		wantRunning bool
		want        string
	}{
		{name: "it has stopped", event: func(*podNode) {}, wantRunning: true},
		{name: "it is disabled", event: func(n *podNode) { n.service.with(func() { n.service.isDisabled = true }) }},
		{name: "it was uninstalled", event: func(n *podNode) { n.expect("uninstall", 0, "remove the service") }},
		{name: "another command is replacing it", event: func(n *podNode) { n.Lock(n.t.Context(), "install", 0) }},
		{name: "it cannot start", want: "cannot start the service hnsgate: too slow",
			event: func(n *podNode) { n.service.with(func() { n.service.startErr = errors.New("too slow") }) }},
	} {
		t.Run(tc.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				n := newPodNode(t)
				ctx, endPod := context.WithCancel(t.Context())
				output := make(chan string)
				go func() {
					_, out := n.runUntil(ctx, asPod+"--enforce --watch")
					output <- out
				}()
				time.Sleep(time.Second)
				n.service.with(func() { n.service.isRunning = false })
				tc.event(n)
				time.Sleep(serviceInterval)
				if got := n.service.IsRunning(); got != tc.wantRunning {
					t.Errorf("the service is running: %t", got)
				}
				endPod()
				if out := <-output; !strings.Contains(out, tc.want) {
					t.Errorf("%q is not in:\n%s", tc.want, out)
				}
			})
		})
	}
}

func TestTheProbeFailsAfterAnUninstallByHand(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := newPodNode(t)
		n.expect("install --service=false", 0, "")
		n.expect("doctor --brief --expect=installed", 0, "ready\n")
		n.expect("uninstall", 0, "")
		n.expect("doctor --brief --expect=installed", 1, "delete this pod to install it again")
		n.expect("doctor --brief", 0, "ready\n")
	})
}

func TestModeOffIsReadyOnlyOnceTheGateIsGone(t *testing.T) {
	const probe = "doctor --brief --expect=removed"
	for _, p := range []profile.Profile{profile.Flannel, profile.Calico} {
		t.Run("the chart names "+p.Name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				n := newPodNode(t)
				n.expect("install", 0, "")
				n.profile = p
				n.Set(hosttest.Down, true)
				n.expect(probe, 1, "the service hnsgate is still there")
				n.expect("uninstall --watch", 0, "done: remove "+n.Path("bin/flannel-win"))
				n.expect(probe, 0, "removed\n")
			})
		})
	}
	for _, tc := range []struct{ name, file, plugin, want string }{
		{"our config", "net.d/00-hnsgate.conflist", "", "00-hnsgate.conflist still runs it"},
		{"a config wrapped by hand", "net.d/10-flannel.conf", "flannel-win", "10-flannel.conf still runs it"},
		{"one for the other binary", "net.d/20-calico.conf", "hnsgate-calico", "20-calico.conf still runs it"},
		{"the settings", "settings/settings.json", "", "settings.json is still there"},
		{"the record", "settings/applied.json", "", "applied.json is still there"},
	} {
		t.Run(tc.name+" is left", func(t *testing.T) {
			n := newPodNode(t)
			n.Write(tc.file, n.Entry(tc.plugin, ""))
			n.expect(probe, 1, tc.want)
		})
	}
}

func TestExpectIsOnlyForTheProbe(t *testing.T) {
	n := newPodNode(t)
	n.expect("doctor --brief --expect=gone", 2, "takes installed or removed")
	n.expect("doctor --expect=installed", 2, "needs --brief")
	n.expect("doctor --brief --expect=removed --save node.zip", 2, "excludes --save")
}

func TestInstallPrintsBothVersions(t *testing.T) {
	for _, tc := range []struct{ name, replaced, says, want string }{
		{"the wrapper", "bin/flannel-win", "flannel-win v1.2.3 windows/amd64\n", "version: v1.2.3 -> devel\n"},
		{"the service", "settings/flannel-win", "flannel-win v1.2.3 windows/amd64\n", "version: v1.2.3 -> devel\n"},
		{"a file that does not say", "bin/flannel-win", "", "version: unknown -> devel\n"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				n := newPodNode(t)
				n.Program = func(process.Command) (process.Output, error) { return process.Output{Stdout: []byte(tc.says)}, nil }
				if out := n.expect("install", 0, "") + n.expect("install", 0, ""); strings.Contains(out, "version:") {
					t.Errorf("no other build was replaced, but it says:\n%s", out)
				}
				if runtime.GOOS == "windows" {
					tc.replaced += ".exe"
				}
				n.Write(tc.replaced, "another build")
				n.expect("install", 0, tc.want)
			})
		})
	}
}

package cli

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hnsgate/hnsgate/internal/host/hosttest"
	"github.com/hnsgate/hnsgate/internal/profile"
)

// newNode has flannel's config, and no hnsgate.
func newNode(t *testing.T, faults ...hosttest.Fault) *hosttest.Node {
	n := hosttest.New(t, faults...)
	n.Write("net.d/10-flannel.conf", n.Entry("flannel", ""))
	n.Write("bin/win-overlay", "x")
	n.Write("bin/host-local", "x")
	return n
}

func run(ctx context.Context, n *hosttest.Node, line string) (code int, output string) {
	var out strings.Builder
	c := command{machine: n, profile: profile.Flannel, stdin: strings.NewReader(""), stdout: &out, stderr: &out}
	return c.run(ctx, append(strings.Fields(line), "--conf-dir", n.Path("net.d"), "--bin-dir", n.Path("bin"))), out.String()
}

func wantResult(t *testing.T, code int, output string, wantCode int, wantText string) {
	t.Helper()
	if code != wantCode {
		t.Errorf("the exit code is %d, want %d:\n%s", code, wantCode, output)
	}
	if !strings.Contains(output, wantText) {
		t.Errorf("the output lacks %q:\n%s", wantText, output)
	}
}

func TestCommands(t *testing.T) {
	for _, tc := range []struct {
		fault hosttest.Fault
		line  string
		code  int
		want  string
	}{
		{"", "doctor", 0, "The pod network is ready."},
		{hosttest.Unbound, "doctor --json", 1, `"reason": "missing"`},
		{"", "doctor --nodes -", 2, "empty or cut off"},
		{"", "wait", 0, "ready after"},
		{hosttest.NoFile, "wait", 1, "network is not ready after 2m0s: subnet-file: "},
		{hosttest.NoFile, "wait --network other", 0, "ready after"},
		{hosttest.Unbound, "wait --network other --timeout 0", 1, "not ready: management-ip: "},
		{hosttest.Down, "wait --ip 192.0.2.0/24", 0, "ready after"},
		{"", "wait --network other --ip 198.51.100.7 --timeout 1", 1, "it is on Backup"},
		{hosttest.Linux, "wait --network Ethernet --ip 192.0.2.10", 0, "ready after"},
		{hosttest.Linux, "wait --network Ethernet --ip 192.0.2.99 --timeout 0", 1, "node-ip: "},
		{"", "install --dry-run --observe", 0, `"onTimeout":"delegate"`},
		{"", "install --node-ip nonsense", 2, "neither an IP address nor a CIDR"},
		{hosttest.NoPlugin, "install", 1, "the real plugin is absent"},
		{"", "doctor --brief", 0, "ready\n"},
		{hosttest.NoAddress, "doctor --brief", 1, "interface: "},
		{"", "doctor --since 7d", 0, "Would enforcing have been safe? Unknown"},
		{"", "doctor --since week", 2, "not a duration"},
		{"", "wait --json", 0, `{"ready":true,"waitedMs":0}`},
		{hosttest.Unbound, "wait --json --timeout 1", 1, `{"ready":false,"waitedMs":1000,"check":"management-ip","reason":"missing"`},
		{"", "wait --stable 5", 0, "ready after 5s"},
		{"", "wait --stable 5 --timeout 5", 2, "does not fit"},
		{"", "wait --gone", 2, "needs --network or --ip"},
		{"", "wait --gone --network n --timeout 1", 1, "still exists"},
		{hosttest.Down, "wait --gone --network n --timeout 1", 1, "hns: "},
		{hosttest.NoNetwork, "wait --gone --network n --ip 192.0.2.10 --timeout 1", 1, "Ethernet still has 192.0.2.10"},
		{hosttest.NoAddress, "wait --gone --ip 192.0.2.10", 0, "gone after"},
		{"", "install --dry-run --skip boot,confirm", 0, `"skip":["boot","confirm"]`},
		{"", "install --skip boot,confirm", 0, "skipping boot, confirm; to check everything again, run install with --skip="},
		{"", "install", 0, "mode enforce: a new pod is held"},
		{"", "install --observe", 0, "mode observe: no pod is held"},
		{"", "install --observe --timeout 5", 0, "mode observe: a new pod is held for up to 5s"},
		{"", "install --skip bot", 2, `the nearest valid one is "boot"`},
		{"", "install --observe --enforce", 2, "exclude each other"},
		{"", "install --service", 2, "--service is for Windows"},
		{"", "install --observe --timeout 5", 0, "observeTimeout: not set -> 5"},
		{"", "doctor", 0, "run flannel-win install --observe"},
		{"", "install --repair", 2, "need --watch or --service"},
		{"", "install --interface Backup", 0, "warning: only --interface or --node-ip keeps this node from being ready"},
		{"", "uninstall", 0, "nothing to change"},
	} {
		t.Run(strings.TrimSpace(tc.line+" "+string(tc.fault)), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				code, out := run(t.Context(), newNode(t, tc.fault), tc.line)
				wantResult(t, code, out, tc.code, tc.want)
			})
		})
	}
}

func TestWaitWaitsForTheConfigButNotForABadOne(t *testing.T) {
	for _, tc := range []struct{ name, readiness, want string }{
		{"a valid config appears", "", "ready after 5s"},
		{"an invalid one appears", `"timout": 1`, `unknown key "timout"`},
	} {
		t.Run(tc.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				n, began := hosttest.New(t), time.Now()
				time.AfterFunc(5*time.Second, func() { n.Write("net.d/10.conf", n.Entry("flannel-win", tc.readiness)) })
				_, out := run(t.Context(), n, "wait")
				for _, want := range []string{"waiting on source: ", tc.want} {
					if !strings.Contains(out, want) {
						t.Errorf("the output lacks %q: %s", want, out)
					}
				}
				if time.Since(began) > 6*time.Second {
					t.Errorf("it has waited for %s", time.Since(began))
				}
			})
		})
	}
}

func TestStableStartsAgainAfterABreak(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := newNode(t)
		time.AfterFunc(time.Second, func() { n.Set(hosttest.NoAddress, true) })
		time.AfterFunc(3*time.Second, func() { n.Set(hosttest.NoAddress, false) })
		if _, out := run(t.Context(), n, "wait --ip 192.0.2.10 --stable 5"); !strings.Contains(out, "ready after 8s") {
			t.Error(out)
		}
	})
}

// watch runs a watcher in the foreground until the test ends.
func watch(t *testing.T, n *hosttest.Node, flags string) {
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan struct{})
	go func() { run(ctx, n, "install --watch "+flags); close(ended) }()
	t.Cleanup(func() { cancel(); <-ended })
	for deadline := time.Now().Add(time.Minute); !strings.Contains(n.Read("log"), "the node is ready"); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal(n.Read("log"))
		}
	}
}

func TestInstallUnderAWatcher(t *testing.T) {
	n := newNode(t)
	n.Write("settings/settings.json", fmt.Sprintf(`{"format": 1, "mode": "enforce", "readiness": {"logFile": %q}}`, n.Path("log")))
	watch(t, n, "--repair")
	for _, step := range []struct{ line, want string }{
		{"install --observe", "repair stays on"},
		{"doctor", "mode observe"},
		{"install --repair=false", "repair: true -> false"},
		{"uninstall", "runs on until it is stopped"},
	} {
		if _, out := run(t.Context(), n, step.line); !strings.Contains(out, step.want) {
			t.Errorf("%s: %s", step.line, out)
		}
	}
	time.Sleep(1500 * time.Millisecond)
	if n.Read("net.d/00-hnsgate.conflist") != "" {
		t.Error("the watcher has installed again")
	}
}

func TestTheOffSwitchHasNoHoles(t *testing.T) {
	const ours = "net.d/00-hnsgate.conflist"
	for _, tc := range []struct {
		name  string
		spoil func(*hosttest.Node)
		code  int
		want  string
	}{
		{"an empty config folder", func(n *hosttest.Node) { n.Remove("net.d") }, 0, "hnsgate is waiting for"},
		{"no source", func(n *hosttest.Node) { n.Remove("net.d/10-flannel.conf") }, 0, "mode observe: no pod is held"},
		{"a bin folder that cannot be written", func(n *hosttest.Node) { n.Remove("bin"); n.Write("bin", "a file") }, 0, "done: withdraw"},
		{"broken settings", func(n *hosttest.Node) { n.Write("settings/settings.json", "{\n,") }, 0, "line 2"},
		{"deleted settings", func(n *hosttest.Node) { n.Remove("settings/settings.json") }, 0, "mode observe: no pod is held"},
		{"a config that was wrapped by hand", func(n *hosttest.Node) { n.Write("net.d/10-flannel.conf", n.Entry("flannel-win", "")) }, 1,
			`,"timeout":"0s","onTimeout":"delegate"}`},
	} {
		t.Run(tc.name, func(t *testing.T) {
			n := newNode(t)
			run(t.Context(), n, "install --observe --timeout 8s")
			tc.spoil(n)
			code, out := run(t.Context(), n, "install --observe")
			wantResult(t, code, out, tc.code, tc.want)
			if config := n.Read(ours); config != "" && !strings.Contains(config, `"timeout": "0s"`) {
				t.Errorf("our config still holds pods: %s", config)
			}
		})
	}
}

func TestBrokenSettingsAreReplacedOnlyWithAMode(t *testing.T) {
	const settings, broken, ours = "settings/settings.json", "{\n,", "net.d/00-hnsgate.conflist"
	n := newNode(t)
	run(t.Context(), n, "install")
	n.Write(settings, broken)
	code, out := run(t.Context(), n, "install --timeout 5")
	wantResult(t, code, out, 1, "pass --observe or --enforce")

	// An init system runs this at each boot.
	n.Remove(ours)
	watch(t, n, "")
	if n.Read(ours) == "" {
		t.Error("the watcher has not put our config back")
	}
	if got := n.Read(settings); got != broken {
		t.Errorf("the settings have become %s", got)
	}
}

func TestEveryCommandTakesTheFoldersFromTheSettings(t *testing.T) {
	n := newNode(t)
	run(t.Context(), n, "install")
	for _, step := range []struct{ line, want string }{
		{"doctor", "config in " + n.Path("net.d")}, {"wait --timeout 0", "ready after"}, {"install", "nothing to change"},
		{"uninstall", "remove " + n.Path("net.d/00-hnsgate.conflist")},
	} {
		var out strings.Builder
		c := command{machine: n, profile: profile.Flannel, stdout: &out, stderr: &out}
		c.run(t.Context(), strings.Fields(step.line))
		if !strings.Contains(out.String(), step.want) {
			t.Errorf("%s: %s", step.line, &out)
		}
	}
	if n.Read("settings/settings.json") != "" {
		t.Error("the settings are left")
	}
}

func TestTheProbeFailsWhileTheGateIsAbsentOrTheSettingsAreBroken(t *testing.T) {
	for want, spoil := range map[string]func(*hosttest.Node){
		"wrapper: hnsgate is installed, but its config is absent": func(n *hosttest.Node) { n.Remove("net.d/00-hnsgate.conflist") },
		"follows: the service hnsgate is not running": func(n *hosttest.Node) {
			n.Write("settings/settings.json", `{"format": 1, "mode": "enforce", "service": true}`)
		},
		"settings.json: line 2": func(n *hosttest.Node) { n.Write("settings/settings.json", "{\n,") },
	} {
		t.Run(want, func(t *testing.T) {
			n := newNode(t)
			run(t.Context(), n, "install")
			spoil(n)
			code, out := run(t.Context(), n, "doctor --brief")
			wantResult(t, code, out, 1, want)
		})
	}
}

func TestStableNeedsLooksThatCoverTheWholeTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := newNode(t)
		time.AfterFunc(time.Second, func() { n.Set(hosttest.Hung, true) })
		time.AfterFunc(5*time.Second, func() { n.Set(hosttest.Hung, false) })
		if _, out := run(t.Context(), n, "wait --stable 5"); !strings.Contains(out, "ready after 10s") {
			t.Error(out)
		}
	})
}

func TestFromRefusesAFolder(t *testing.T) {
	var out strings.Builder
	c := command{machine: newNode(t), profile: profile.Flannel, stdout: &out, stderr: &out}
	code := c.run(t.Context(), []string{"doctor", "--from", t.TempDir()})
	wantResult(t, code, out.String(), 2, "it is not a file")
}

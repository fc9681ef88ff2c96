package linux

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/containernetworking/cni/pkg/types"

	"github.com/hnsgate/hnsgate/test/agent"
	"github.com/hnsgate/hnsgate/test/build"
	"github.com/hnsgate/hnsgate/test/local"
	"github.com/hnsgate/hnsgate/test/netns"
	"github.com/hnsgate/hnsgate/test/recorder"
)

func withRecorder(t *testing.T) (*local.Node, recorder.Plugin) {
	n := local.New(t, "flannel-win")
	build.Copy(t, "linux", "recorder", n.Path("bin/flannel"))
	return n, recorder.Plugin(n.Path("bin/flannel"))
}

func call(n *local.Node, verb, settings string) (agent.Output, types.Error) {
	out := n.Wait(n.Start(n.Command("flannel-win", verb, n.Entry("flannel-win", settings))))
	var failure types.Error
	_ = json.Unmarshal([]byte(out.Stdout), &failure) // a result has no code
	return out, failure
}

func TestVersion(t *testing.T) {
	n, _ := withRecorder(t)
	if out, _ := call(n, "VERSION", ""); !strings.Contains(out.Stdout, `["0.1.0","0.2.0","0.3.0","0.3.1","0.4.0","1.0.0","1.1.0"]`) {
		t.Errorf("got %s", out)
	}
}

func TestABadBlockFailsADDButNeverDEL(t *testing.T) {
	n, flannel := withRecorder(t)
	if _, failure := call(n, "ADD", `, "timout": 1`); failure.Code != 7 || !strings.Contains(failure.Msg, `"timeout"`) {
		t.Errorf("ADD: %+v", failure)
	}
	for _, tc := range []struct {
		settings string
		dels     int
	}{{`, "timout": 1`, 1}, {`, "plugin": 7`, 2}, {`, "gateOnly": "true"`, 2}, {`, "plugin": "absent", "x": 1`, 2}} {
		if out, _ := call(n, "DEL", tc.settings); out.ExitCode != 0 || len(flannel.Calls()) != tc.dels {
			t.Errorf("DEL with %s: %s, %d calls", tc.settings, out, len(flannel.Calls()))
		}
	}
}

func TestOwnDELErrorsAreNotTakenForSuccess(t *testing.T) {
	n, _ := withRecorder(t)
	if out, failure := call(n, "DEL", `, "plugin": "not found"`); out.ExitCode == 0 || failure.Msg == "" || strings.Contains(out.Stdout, "not found") {
		t.Errorf("got %s", out)
	}
}

func TestPipesHangNothing(t *testing.T) {
	n, _ := withRecorder(t)
	build.Must(t, os.MkdirAll(filepath.Dir(n.Path(local.SubnetFile)), 0o755))
	for _, name := range []string{local.SubnetFile, "log", "source"} {
		build.Must(t, syscall.Mkfifo(n.Path(name), 0o644))
	}
	for _, tc := range []struct{ name, settings, want string }{
		{"subnet.env is a pipe", "", "subnet.env is not a regular file"},
		{"the source is a pipe", fmt.Sprintf(`, "source": %q, "logFile": ""`, n.Path("source")), "source is not a regular file"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			if _, failure := call(n, "ADD", `, "timeout": 0`+tc.settings); failure.Code != 11 || !strings.HasSuffix(failure.Msg, tc.want) {
				t.Errorf("got %+v, want %s", failure, tc.want)
			}
		})
	}
}

func TestTheLogHasThePluginsMessageAndNoneOfTheConfig(t *testing.T) {
	n, flannel := withRecorder(t)
	n.Write("log", "") // readable by all, as the first release left it
	build.Must(t, flannel.SetScript(recorder.Script{Stdout: `{"code": 7, "msg": "pool exhausted", "details": "` + strings.Repeat("x", 5000) + `"}`, ExitCode: 1}))
	config := strings.Replace(n.Entry("flannel-win", `, "timeout": 0.1, "onTimeout": "delegate"`), "{", `{"token": "s3cret",`, 1)
	n.Wait(n.Start(n.Command("flannel-win", "ADD", config)))
	log, _ := os.ReadFile(n.Path("log"))
	info, err := os.Stat(n.Path("log"))
	build.Must(t, err)
	if strings.Count(string(log), "\n") != 3 || strings.Contains(string(log), "s3cret") || len(log) > 2000 || info.Mode().Perm() != 0o600 {
		t.Errorf("the log, of mode %s: %s", info.Mode(), log)
	}
	n.Write("net.d/10.conf", config)
	out := n.Wait(n.Start(agent.Command{Args: []string{n.Path("bin/flannel-win"), "doctor", "--conf-dir", n.Conf, "--bin-dir", n.Bin}}))
	if !strings.Contains(out.Stdout, "warn    plugin-errors") || !strings.Contains(out.Stdout, "exhausted;") {
		t.Errorf("doctor: %s", out)
	}
}

func TestTheRealPluginDiesWithTheWrapper(t *testing.T) {
	n, flannel := withRecorder(t)
	n.Write(local.SubnetFile, local.SubnetEnv)
	build.Must(t, flannel.SetScript(recorder.Script{Hang: true}))
	running := func(cmdline string) (pid int) {
		paths, _ := filepath.Glob("/proc/[0-9]*/cmdline")
		for _, path := range paths {
			if data, _ := os.ReadFile(path); string(data) == cmdline {
				_, _ = fmt.Sscanf(path, "/proc/%d/", &pid)
			}
		}
		return pid
	}
	plugin, child := string(flannel)+"\x00", string(flannel)+"\x00child\x00"

	n.Activate(n.Entry("flannel-win", ""))
	add := build.Go(func() agent.Result { return n.Call("ADD", "web") })
	build.Eventually(t, "the plugin has started its child", func() bool { return running(child) != 0 })
	build.Must(t, n.Agent.Cancel("web", nil))

	// The child outlives its parent on Linux, but keeps none of the runtime's pipes.
	r, orphan := <-add, running(child)
	if r.Err == "" || orphan == 0 {
		t.Fatalf("the call waited for the child: %+v", r)
	}
	build.Must(t, syscall.Kill(orphan, syscall.SIGKILL))
	build.Eventually(t, "the plugin is gone", func() bool { return running(plugin) == 0 })
}

func TestTheLinkCheckAndTheCleanCopy(t *testing.T) {
	n, flannel := withRecorder(t)
	n.Write(local.SubnetFile, strings.ReplaceAll(local.SubnetEnv, "=", " = "))
	ns := netns.New(t)
	ns.Run("mount", "-t", "tmpfs", "none", "/var/lib")
	for _, tc := range []struct{ then, want string }{
		{"link add flannel.1 type veth peer name wire", "network: link flannel.1 does not exist"},
		{"link set flannel.1 up", "network: link flannel.1 is down"},
		{"address add 10.42.2.0/32 dev flannel.1", "subnet: link flannel.1 has no address in 10.42.2.0/24"},
		{"link del flannel.1", "10.42.2.99"},
	} {
		c := n.Command("flannel-win", "ADD", n.Entry("flannel-win", `, "timeout": 0, "network": "flannel.1"`))
		cmd := exec.Command(c.Args[0])
		var out strings.Builder
		cmd.Env, cmd.Stdin, cmd.Stdout = c.Env, strings.NewReader(c.Stdin), &out
		ns.Start(cmd, syscall.SIGKILL)
		_ = cmd.Wait()
		if !strings.Contains(out.String(), tc.want) {
			t.Errorf("got %s, want %s", &out, tc.want)
		}
		ns.Run("ip", strings.Fields(tc.then)...)
	}
	if calls := flannel.Calls(); len(calls) != 1 || calls[0].SubnetEnv != local.SubnetEnv || ns.Run("stat", "-c", "%a", "/var/lib/cni/hnsgate") != "700\n" {
		t.Errorf("flannel got %+v", calls)
	}
}

func TestCommandLine(t *testing.T) {
	n, _ := withRecorder(t)
	n.Write("net.d/10-flannel.conf", n.Entry("flannel", ""))
	n.Write("bin/host-local", "")
	exe := n.Path("bin/flannel-win")
	dirs := " --conf-dir " + n.Conf + " --bin-dir " + n.Bin
	for _, tc := range []struct {
		args string
		code int
		want string
	}{
		{"", 0, "usage: flannel-win COMMAND"},
		{"version", 0, "linux/"},
		{"help install", 0, "--dry-run"},
		{"instal", 2, `unknown command "instal"`},
		{"doctor --jsn", 2, "jsn"},
		{"doctor extra", 2, "unexpected argument"},
		{"doctor --nodes /absent", 2, "/absent does not exist"},
		{"wait --ip 192.0.2", 2, "neither an IP address nor a CIDR"},
		{"wait --timeout -1", 2, "not a duration"},
		{"install --watch --dry-run", 2, "exclude each other"},
		{"wait --ip 127.0.0.1", 0, "ready after"},
		{"wait --network lo", 0, "ready after"},
		{"wait --timeout 0.3 --conf-dir /absent", 1, "no usable config for flannel in /absent"},
		{"wait --timeout 0" + dirs, 1, "not ready: subnet-file: "},
		{"doctor" + dirs, 1, "remedy: flanneld writes it"},
	} {
		t.Run(strings.TrimSuffix(tc.args, dirs), func(t *testing.T) {
			out := n.Wait(n.Start(agent.Command{Args: append([]string{exe}, strings.Fields(tc.args)...)}))
			if out.ExitCode != tc.code || !strings.Contains(out.String(), tc.want) || strings.Contains(out.String(), "\x1b") {
				t.Errorf("%s: exit code %d, %q", tc.args, out.ExitCode, out)
			}
		})
	}

	// script gives them a terminal.
	for _, tc := range []struct{ command, want string }{
		{"doctor", "\x1b[1;31mfail"},
	} {
		t.Run(tc.command+" on a terminal", func(t *testing.T) {
			out := n.Wait(n.Start(agent.Command{Args: []string{"script", "-qc", exe + " " + tc.command + dirs, os.DevNull}, Env: []string{"TERM=xterm", "NO_COLOR="}}))
			if !strings.Contains(out.Stdout, tc.want) {
				t.Errorf("%s on a terminal: %q", tc.command, out)
			}
		})
	}
}

func TestTheDemo(t *testing.T) {
	out, err := build.Run(build.Root(), nil, "make", "demo")
	build.Must(t, err)
	if !strings.Contains(out, "ADD FAILED") || !strings.Contains(out, "the pod has address 10.42.2.2") || !strings.Contains(out, "default/web (10.42.2.2): its link") {
		t.Errorf("got %s", out)
	}
}

package linux

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hnsgate/hnsgate/test/build"
	"github.com/hnsgate/hnsgate/test/netns"
)

// model is what an operator expects the node to remember.
type model struct {
	isInstalled                       bool
	mode, timeout, observeTimeout, in string // in is the config folder
	skipsDNS                          bool
}

// with returns the model after a command.
func (m model) with(args []string) model {
	if args[0] == "uninstall" {
		return model{}
	} else if !m.isInstalled {
		m = model{isInstalled: true, mode: "enforce"}
	}
	for _, arg := range args {
		switch name, value, _ := strings.Cut(arg, "="); {
		case name == "--observe", name == "--enforce":
			m.mode, m.observeTimeout = name[2:], ""
		case name == "--timeout" && m.mode == "observe":
			m.observeTimeout = value
		case name == "--timeout":
			m.timeout = value
		case name == "--skip":
			m.skipsDNS = value != ""
		case name == "--conf-dir":
			m.in = value
		}
	}
	return m
}

type readiness struct {
	Timeout, OnTimeout, Source string
	Skip                       []string
}

// site is the shipped binary on a disk that can be filled.
type site struct {
	t       *testing.T
	ns      *netns.Namespace
	program string
	source  string // its name in both config folders
	isFull  bool
	watcher *exec.Cmd
}

const (
	settingsFile = "/var/lib/hnsgate/settings.json"
	wrapperFile  = "/var/lib/bin/flannel-win"
)

var confDirs = []string{"/var/lib/a", "/var/lib/b"}

func (s *site) shell(script string) { s.ns.Run("sh", "-ec", script) }

func (s *site) read(path string) (data []byte) {
	s.ns.Do(func() error {
		data, _ = os.ReadFile(path) // it may be absent
		return nil
	})
	return data
}

func (s *site) writeSources() {
	for _, dir := range confDirs {
		s.shell(`mkdir -p ` + dir + `; echo '{"name": "n", "cniVersion": "1.0.0", "type": "flannel"}' >` + dir + "/" + s.source)
	}
}

func (s *site) setFull(isFull bool) {
	s.isFull = isFull
	s.shell(map[bool]string{true: "cat /dev/zero >>/var/lib/filler || true", false: "rm -f /var/lib/filler"}[isFull])
}

func (s *site) start(args ...string) *exec.Cmd {
	cmd := exec.Command(s.program, args...)
	s.ns.Start(cmd, syscall.SIGKILL)
	return cmd
}

func (s *site) stopWatcher() {
	if s.watcher != nil {
		_, _ = s.watcher.Process.Kill(), s.watcher.Wait()
		s.watcher = nil
	}
}

// stored returns the model that the settings file stands for.
func (s *site) stored() model {
	var file struct {
		Mode, ObserveTimeout, ConfDir string
		Readiness                     readiness
	}
	data := s.read(settingsFile)
	if data == nil {
		return model{}
	}
	build.Must(s.t, json.Unmarshal(data, &file))
	return model{true, file.Mode, file.Readiness.Timeout, file.ObserveTimeout, file.ConfDir, file.Readiness.Skip != nil}
}

// differs says how the folders differ from the model. On a full disk the gate may be absent, but never wrong.
func (s *site) differs(m model) string {
	want := readiness{Timeout: m.timeout, Source: m.in + "/" + s.source}
	if m.mode == "observe" {
		want.Timeout, want.OnTimeout = map[bool]string{true: "0s", false: m.observeTimeout}[m.observeTimeout == ""], "delegate"
	}
	if m.skipsDNS {
		want.Skip = []string{"dns"}
	}
	for _, dir := range confDirs {
		var config struct {
			Plugins []struct{ Readiness readiness }
		}
		isThere := json.Unmarshal(s.read(dir+"/00-hnsgate.conflist"), &config) == nil
		switch {
		case !isThere && (dir != m.in || s.isFull):
		case !isThere || dir != m.in:
			return fmt.Sprintf("our config is in %s: %t", dir, isThere)
		case fmt.Sprint(config.Plugins[0].Readiness) != fmt.Sprint(want):
			return fmt.Sprintf("our config has %v, want %v", config.Plugins[0].Readiness, want)
		case s.read(wrapperFile) == nil:
			return "our config names a binary that is absent"
		}
	}
	return ""
}

// command runs a random one, and returns the model after it. One that is killed either has taken effect, or has not.
func (s *site) command(r *rand.Rand, m model) (model, string) {
	choices := []string{"--observe", "--enforce", "--timeout=5", "--observe --timeout=8s", "--observe --timeout=0", "--skip=dns", "--skip=", "", "--conf-dir=" + confDirs[r.IntN(2)]}
	args := strings.Fields("install " + choices[r.IntN(len(choices))])
	if !m.isInstalled {
		args = slices.Insert(args, 1, "--conf-dir="+confDirs[0], "--bin-dir=/var/lib/bin")
	} else if r.IntN(10) == 0 {
		args = []string{"uninstall"}
	}
	if !m.isInstalled || args[0] == "uninstall" {
		s.setFull(false)
	}
	cmd, isKilled := s.start(args...), r.IntN(3) == 0
	if isKilled {
		time.Sleep(time.Duration(r.IntN(30)) * time.Millisecond)
		_ = cmd.Process.Kill() // it may have ended
	}
	if err := cmd.Wait(); err != nil && !isKilled && !s.isFull {
		s.t.Fatalf("%q: %v", args, err)
	}
	if isKilled && s.stored() == m {
		return m, fmt.Sprint(args, " killed")
	}
	return m.with(args), fmt.Sprint(args)
}

func TestTheNodeFollowsTheSettingsWhateverHappens(t *testing.T) {
	for seed := range uint64(8) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			s := &site{t: t, ns: netns.New(t), program: build.Program(t, "linux", "flannel-win"), source: "10.conf"}
			defer s.stopWatcher()
			s.shell("for d in /var/lib /var/log /run; do mount -t tmpfs -o size=48m,mode=755 none $d; done; mkdir /var/lib/bin; cp /bin/true /var/lib/bin/flannel")
			s.writeSources()
			r, m, history := rand.New(rand.NewPCG(seed, 0)), model{}, []string{}
			for range 25 {
				event := []string{"a reboot", "emptied folders", "a lost binary", "a renamed source", "the disk", "", "", "", ""}[r.IntN(9)]
				switch event {
				case "":
					m, event = s.command(r, m)
				case "the disk":
					s.setFull(!s.isFull && m.isInstalled)
				case "a lost binary":
					s.shell("rm -f " + wrapperFile + map[bool]string{true: "; cat /dev/zero >>/var/lib/filler || true"}[s.isFull])
				case "a renamed source":
					s.shell(fmt.Sprintf("for d in a b; do mv /var/lib/$d/%s /var/lib/$d/1%[1]s; done", s.source))
					s.source = "1" + s.source
				case "emptied folders":
					s.stopWatcher()
					s.shell("rm -rf /var/lib/a /var/lib/b /var/lib/cni /run/hnsgate")
					s.writeSources()
				case "a reboot":
					s.stopWatcher()
					s.shell("rm -rf /run/hnsgate")
				}
				history = append(history, fmt.Sprint(event, " (full: ", s.isFull, ")"))
				if s.watcher == nil && m.isInstalled {
					s.watcher = s.start("install", "--watch")
					build.Eventually(t, "the watcher runs", func() bool { return s.read("/run/hnsgate/watcher") != nil })
				}
				for deadline := time.Now().Add(30 * time.Second); s.stored() != m || s.differs(m) != ""; time.Sleep(50 * time.Millisecond) {
					if time.Now().After(deadline) {
						t.Fatalf("after %q the model is %+v and the file %+v: %s\n%s", history, m, s.stored(), s.differs(m), s.read("/var/log/hnsgate/hnsgate.log"))
					}
				}
			}
		})
	}
}

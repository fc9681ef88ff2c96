package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/containernetworking/cni/pkg/skel"
	"github.com/containernetworking/cni/pkg/types"

	"github.com/hnsgate/hnsgate/internal/cniplugin"
	"github.com/hnsgate/hnsgate/internal/host/hosttest"
	"github.com/hnsgate/hnsgate/internal/ops/confdir"
	"github.com/hnsgate/hnsgate/internal/profile"
	"github.com/hnsgate/hnsgate/internal/sys/process"
)

const (
	settingsFile      = "settings/settings.json"
	recordFile        = "settings/applied.json"
	runtimeConfigFile = "etc/containerd/config.toml"
)

// The first of each is containerd's default. Only --conf-dir names the last config folder.
var (
	confDirs = []string{"etc/cni/net.d", "conf", "given"}
	binDirs  = []string{"opt/cni/bin", "bin-a", "bin-b"}
)

// binLayout is one way in which config.toml names the bin folders.
type binLayout struct {
	version int
	keys    string   // In these, ROOT stands for the node's root folder.
	inUse   []string // These have the real plugin, and some release of containerd searches only one of them.
}

var binLayouts = []binLayout{
	{version: 2, keys: "", inUse: []string{"opt/cni/bin"}},
	{version: 2, keys: "bin_dir = 'ROOT/bin-a'", inUse: []string{"bin-a"}},
	{version: 3, keys: "bin_dir = 'ROOT/bin-b'", inUse: []string{"bin-b", "opt/cni/bin"}},
	{version: 3, keys: "bin_dir = 'ROOT/bin-a'\nbin_dirs = ['ROOT/opt/cni/bin']", inUse: []string{"bin-a", "opt/cni/bin"}},
	{version: 3, keys: "bin_dir = 'ROOT/bin-b'\nbin_dirs = ['ROOT/empty']", inUse: []string{"bin-b"}},
	{version: 3, keys: "bin_dir = ''\nbin_dirs = ['ROOT/empty', 'ROOT/bin-a', 'ROOT/bin-b']", inUse: []string{"bin-a", "bin-b"}},
}

// site is a node with containerd and flannel, and what its operator expects of it.
type site struct {
	*hosttest.Node
	t       *testing.T
	random  *rand.Rand
	history []string
	watcher *runningWatcher
	unready *hosttest.Node // This machine has no network in HNS. A pod on it still uses the files of the site.

	confDir               string
	bins                  binLayout
	runtimeConfigIsBroken bool
	detectedAt            time.Time // By then the watcher has seen the last change of config.toml.
	source                string    // This is its name in every config folder.

	mode               string // It is empty while hnsgate is not installed.
	timeout            time.Duration
	givenConfDir       string
	settingsAreDamaged bool
	recordWasLost      bool
}

type runningWatcher struct {
	cancel context.CancelFunc
	ended  chan error
}

func newSite(t *testing.T, seed uint64) *site {
	s := &site{Node: hosttest.New(t), t: t, random: rand.New(rand.NewPCG(seed, 0)), source: "10.conf"}
	s.Running = append(s.Running, process.Process{Name: "containerd"})
	s.unready = hosttest.New(t, hosttest.NoNetwork)
	s.confDir = oneOf(s.random, confDirs[:2]...)
	s.bins = oneOf(s.random, binLayouts...)
	s.writeRuntimeConfig()
	s.writeSources()
	for _, dir := range binDirs {
		s.writePlugins(dir)
	}
	return s
}

func (s *site) note(what string) { s.history = append(s.history, what) }

func (s *site) fail(format string, args ...any) {
	s.t.Helper()
	s.t.Fatalf("%s, after:\n%s", fmt.Sprintf(format, args...), strings.Join(s.history, "\n"))
}

func (s *site) writeRuntimeConfig() {
	section := "io.containerd.grpc.v1.cri"
	if s.bins.version > 2 {
		section = "io.containerd.cri.v1.runtime"
	}
	config := fmt.Sprintf("version = %d\n[plugins.'%s'.cni]\n%s\n", s.bins.version, section, s.bins.keys)
	if s.confDir != confDirs[0] {
		config += "conf_dir = 'ROOT/" + s.confDir + "'\n"
	}
	s.note(fmt.Sprintf("config.toml has %s and %s", s.confDir, s.bins.inUse))
	s.Write(runtimeConfigFile, strings.ReplaceAll(config, "ROOT", s.Path("")))
	s.runtimeConfigIsBroken = false
	s.detectedAt = time.Now().Add(watcherDetects)
}

func (s *site) writeSources() {
	config := fmt.Sprintf(`{"name": "n", "cniVersion": "1.0.0", "type": "flannel", "subnetFile": %q, "delegate": {"type": "win-overlay"}}`,
		s.Path("subnet.env"))
	for _, dir := range confDirs {
		s.Write(dir+"/"+s.source, config)
	}
}

func (s *site) removeSources() {
	for _, dir := range confDirs {
		s.Remove(dir + "/" + s.source)
	}
}

func (s *site) writePlugins(dir string) {
	for _, name := range []string{"flannel", "win-overlay", "host-local"} {
		s.Write(dir+"/"+name, name)
	}
}

// writeSettings writes the file as an operator would, with more text before its last brace.
func (s *site) writeSettings(mode, more string) {
	s.note(fmt.Sprintf("the mode is %s, followed by %q", mode, more))
	s.Write(settingsFile, fmt.Sprintf(`{"format": 1, "mode": %q, "readiness": {"timeout": %q}, "confDir": %q%s}`,
		mode, s.timeout, s.givenConfPath(), more))
}

func capitalized(word string) string { return strings.ToUpper(word[:1]) + word[1:] }

func (s *site) givenConfPath() string {
	if s.givenConfDir == "" {
		return ""
	}
	return s.Path(s.givenConfDir)
}

func (s *site) confDirFlag() string { return "--conf-dir=" + s.givenConfPath() }

// wantedConfDir returns the folder that should have our config. It is empty if none should.
func (s *site) wantedConfDir() string {
	switch {
	case !s.isInstalled():
		return ""
	case s.givenConfDir != "":
		return s.givenConfDir
	default:
		return s.confDir
	}
}

func (s *site) hasOurConfig(dir string) bool { return s.Read(dir+"/"+confdir.OwnNames[0]) != "" }

// run returns the exit code and the output of a command.
func (s *site) run(args ...string) (int, string) {
	var out strings.Builder
	c := command{machine: s.Node, profile: profile.Flannel, stdout: &out, stderr: &out}
	code := c.run(s.t.Context(), args)
	synctest.Wait() // The watcher may have been waiting for the command's lock.
	return code, out.String()
}

// command runs one that must succeed.
func (s *site) command(args ...string) {
	s.t.Helper()
	s.note(strings.Join(args, " "))
	if code, out := s.run(args...); code != exitOK {
		s.fail("the exit code is %d:\n%s", code, out)
	}
}

// startWatcher starts it as the service does, without an install first.
func (s *site) startWatcher() {
	if s.watcher != nil {
		return
	}
	c := command{machine: s.Node, profile: profile.Flannel, stdout: io.Discard, stderr: io.Discard}
	installer, err := c.installer()
	if err != nil {
		s.t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(s.t.Context())
	ended := make(chan error)
	go func() { ended <- c.newWatcher(installer).Run(ctx) }()
	s.watcher = &runningWatcher{cancel: cancel, ended: ended}
	// From now on the test and the watcher never wake at the same instant, so a seed always gives the same run.
	s.pass(time.Millisecond)
}

func (s *site) stopWatcher() {
	if s.watcher == nil {
		return
	}
	s.watcher.cancel()
	if err := <-s.watcher.ended; err != nil {
		s.t.Errorf("the watcher has failed: %v", err)
	}
	s.watcher = nil
}

// pass lets time pass, and then lets the watcher finish what it is doing.
func (s *site) pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// settle gives the watcher its time, and then checks the pods and what doctor says.
func (s *site) settle() {
	s.t.Helper()
	s.note("the watcher gets its time")
	s.pass(max(watcherFollows, time.Until(s.detectedAt)))
	s.Remove("log") // Nothing may depend on it, and reading it again and again is slow.
	s.checkPods()
	if !s.isInstalled() || s.random.IntN(3) > 0 { // doctor takes longer than all the rest.
		return
	}
	code, out := s.run("doctor")
	if s.settingsAreDamaged && code != exitProblem {
		s.fail("doctor passes a node whose settings are damaged:\n%s", out)
	}
	if !s.settingsAreDamaged && code != exitOK {
		s.fail("doctor fails a healthy node:\n%s", out)
	}
}

// checkPods checks that pods start on a ready node, and that only the wanted folder has a gate, in the wanted mode.
func (s *site) checkPods() {
	s.t.Helper()
	s.checkThatPodsStart()
	for _, dir := range confDirs {
		if isThere := s.hasOurConfig(dir); isThere != (dir == s.wantedConfDir()) {
			s.fail("our config is in %s: %t, and is wanted in %q", dir, isThere, s.wantedConfDir())
		}
	}
	if s.isInstalled() {
		s.checkTheMode()
		return
	}
	for _, dir := range binDirs {
		if s.Read(dir+"/flannel-win") != "" {
			s.fail("the wrapper is left in %s", dir)
		}
	}
}

// checkThatPodsStart tries every config folder, with each bin folder that containerd may search.
func (s *site) checkThatPodsStart() {
	s.t.Helper()
	for _, confDir := range confDirs {
		for _, binDir := range s.bins.inUse {
			if err := s.addPod(s.Node, confDir, binDir); err != nil {
				s.fail("with %s and %s a pod fails: %v", confDir, binDir, err)
			}
		}
	}
}

// checkTheMode runs a pod while HNS has no network.
func (s *site) checkTheMode() {
	s.t.Helper()
	began := time.Now()
	err := s.addPod(s.unready, s.wantedConfDir(), s.bins.inUse[0])
	held := time.Since(began)
	synctest.Wait()
	if s.mode == "observe" {
		if err != nil || held > 0 {
			s.fail("while observing, a pod is held for %s and gets the error %v", held, err)
		}
		return
	}
	if failure, ok := errors.AsType[*types.Error](err); !ok || failure.Code != types.ErrTryAgainLater {
		s.fail("while enforcing, a pod without a network gets the error %v", err)
	}
	if held != s.timeout {
		s.fail("a pod is held for %s, want %s", held, s.timeout)
	}
}

// addPod does what containerd does: it runs the plugin that the first config in the folder names.
func (s *site) addPod(machine cniplugin.Machine, confDir, binDir string) error {
	paths, err := confdir.List(s.Path(confDir))
	if err != nil {
		return err
	}
	config, err := confdir.Load(paths[0])
	if err != nil {
		return err
	}
	entry := config.Passed(0)
	switch program := s.Read(binDir + "/" + entry.Text("type")); program {
	case "flannel":
		return nil
	case "":
		return fmt.Errorf("there is no plugin %s", entry.Text("type"))
	}
	// The default log is on the machine that runs the test.
	entry = entry.With("readiness", entry.Object("readiness").WithText("logFile", "").Bytes())
	var result strings.Builder
	request := cniplugin.Request{
		Machine: machine,
		Profile: profile.Flannel,
		Verb:    "ADD",
		Args:    &skel.CmdArgs{ContainerID: "pod", Path: s.Path(binDir), StdinData: entry.Bytes()},
		Stdout:  &result,
	}
	if err := request.Serve(s.t.Context()); err != nil {
		return err
	}
	if result.String() != hosttest.Result {
		return fmt.Errorf("the result is %q", result.String())
	}
	return nil
}

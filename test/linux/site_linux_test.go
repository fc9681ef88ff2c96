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

	"github.com/containernetworking/cni/libcni"

	"github.com/hnsgate/hnsgate/test/build"
	"github.com/hnsgate/hnsgate/test/local"
	"github.com/hnsgate/hnsgate/test/netns"
)

const (
	settingsFile      = "/var/lib/hnsgate/settings.json"
	recordFile        = "/var/lib/hnsgate/applied.json"
	runtimeConfigFile = "/etc/containerd/config.toml"

	flannelConfig = `{"name": "n", "cniVersion": "1.0.0", "type": "flannel", "dataDir": "/run/pod/flannel",
		"ipam": {"dataDir": "/run/pod/leases"}, "delegate": {"type": "host-local"}}`

	// patience is far beyond what the watcher needs on a loaded machine, also after a step that has failed often.
	patience = 3 * time.Minute
)

// Only --conf-dir names the last config folder.
var (
	confDirs = []string{"/var/lib/a", "/var/lib/b", "/var/lib/given"}
	binDirs  = []string{"/var/lib/bin-a", "/var/lib/bin-b"}
)

// binLayouts are ways in which config.toml names the bin folders. Some release of containerd searches each in use alone.
var binLayouts = []struct {
	keys  string
	inUse []string
}{
	{"bin_dir = ''\nbin_dirs = ['/var/lib/empty', '/var/lib/bin-a']", binDirs[:1]},
	{"bin_dir = '/var/lib/bin-b'\nbin_dirs = ['/var/lib/empty']", binDirs[1:]},
	{"bin_dir = '/var/lib/bin-b'\nbin_dirs = ['/var/lib/bin-a']", binDirs},
}

// site is the shipped binary on a disk that can be filled, and what its operator expects of it.
type site struct {
	t       *testing.T
	ns      *netns.Namespace
	program string
	random  *rand.Rand
	history []string
	watcher *exec.Cmd
	want    model

	confDir               string
	binLayout             int
	source                string // This is its name in every config folder.
	isFull                bool
	settingsAreDamaged    bool
	runtimeConfigIsBroken bool
}

func newSite(t *testing.T, seed uint64) *site {
	s := &site{
		t:         t,
		ns:        netns.New(t),
		program:   build.Program(t, "linux", "flannel-win"),
		random:    rand.New(rand.NewPCG(seed, 0)),
		confDir:   confDirs[0],
		binLayout: int(seed) % len(binLayouts),
		source:    "10.conf",
	}
	// The suite has a table of processes of its own, so no containerd of the machine is detected either.
	s.shell(`for dir in /etc /var/lib /var/log /run; do mount -t tmpfs -o size=64m,mode=755 none $dir; done
		[ ! -d /opt/cni ] || mount -t tmpfs none /opt/cni
		mkdir /etc/containerd /run/flannel`)
	for _, dir := range binDirs {
		s.ns.Run("mkdir", dir)
		s.ns.Run("ln", "-s", build.Program(t, "linux", "flannel"), build.Program(t, "linux", "host-local"), dir)
	}
	s.write("/run/flannel/subnet.env", local.SubnetEnv)
	s.writeSources()
	return s
}

func (s *site) note(what string) { s.history = append(s.history, what) }

func (s *site) fail(problem string) {
	s.t.Helper()
	s.t.Fatalf("%s, after:\n%s\nThe log is:\n%s", problem, strings.Join(s.history, "\n"), s.read("/var/log/hnsgate/hnsgate.log"))
}

func (s *site) shell(script string) { s.ns.Run("sh", "-ec", script) }

// read returns nil for a file that is absent.
func (s *site) read(path string) []byte {
	var data []byte
	s.ns.Do(func() error {
		data, _ = os.ReadFile(path)
		return nil
	})
	return data
}

// write replaces a file in one step, so that the watcher never reads a half of it.
func (s *site) write(path, content string) {
	s.ns.Do(func() error { return os.WriteFile(path+"~", []byte(content), 0o600) })
	s.ns.Do(func() error { return os.Rename(path+"~", path) })
}

func (s *site) writeSources() {
	for _, dir := range confDirs {
		s.ns.Run("mkdir", dir)
		s.write(dir+"/"+s.source, flannelConfig)
	}
}

func (s *site) writeRuntimeConfig() {
	const section = "[plugins.'io.containerd.cri.v1.runtime'.cni]"
	s.write(runtimeConfigFile, fmt.Sprintf("version = 3\n%s\nconf_dir = '%s'\n%s\n", section, s.confDir, binLayouts[s.binLayout].keys))
	s.runtimeConfigIsBroken = false
}

// start returns the command, and its output for when it has ended.
func (s *site) start(args ...string) (*exec.Cmd, *strings.Builder) {
	output := new(strings.Builder)
	cmd := exec.Command(s.program, args...)
	cmd.Stdout = output
	cmd.Stderr = output
	s.ns.Start(cmd, syscall.SIGKILL)
	return cmd, output
}

// startWatcher uses the only way that Linux has. On its way install restores deleted settings, but leaves broken ones.
func (s *site) startWatcher() {
	if s.read(settingsFile) == nil {
		s.freeDisk()
		s.settingsAreDamaged = false
	}
	s.note("the watcher starts")
	s.shell("rm -f /run/hnsgate/watcher")
	s.watcher, _ = s.start("install", "--watch")
	s.await(func() string {
		if s.read("/run/hnsgate/watcher") == nil {
			return "the watcher does not run"
		}
		return ""
	})
}

func (s *site) stopWatcher() {
	if s.watcher == nil {
		return
	}
	_ = s.watcher.Process.Kill() // It may have ended.
	_ = s.watcher.Wait()         // It reports that it was killed.
	s.watcher = nil
}

// await waits until check finds no problem.
func (s *site) await(check func() (problem string)) {
	s.t.Helper()
	deadline := time.Now().Add(patience)
	for problem := check(); problem != ""; problem = check() {
		if time.Now().After(deadline) {
			s.fail(problem)
		}
		time.Sleep(100 * time.Millisecond)
	}
}

// settle waits until the node is as the operator expects, and a pod gets its address.
func (s *site) settle() {
	s.t.Helper()
	if s.watcher == nil && s.want.isInstalled {
		s.startWatcher()
	}
	s.await(s.wrongSettings)
	s.await(s.wrongRecord)
	s.await(s.wrongFolder)
	s.await(s.failingPod)
}

type readiness struct {
	Timeout, OnTimeout, Source string
	Skip                       []string
}

type settings struct {
	Mode, ObserveTimeout, ConfDir string
	Readiness                     readiness
}

func (f settings) model() model {
	return model{
		isInstalled:    f.Mode != "",
		mode:           f.Mode,
		timeout:        f.Readiness.Timeout,
		observeTimeout: f.ObserveTimeout,
		confDir:        f.ConfDir,
		skipsDNS:       f.Readiness.Skip != nil,
	}
}

// stored returns the model that the settings file stands for.
func (s *site) stored() model {
	var file settings
	if data := s.read(settingsFile); data != nil {
		build.Must(s.t, json.Unmarshal(data, &file))
	}
	return file.model()
}

func (s *site) wrongSettings() string {
	if !s.settingsAreDamaged && s.stored() != s.want {
		return fmt.Sprintf("the settings are %+v, want %+v", s.stored(), s.want)
	}
	return ""
}

// wrongRecord keeps the next event from damaging the settings before the watcher has made up for the last one.
func (s *site) wrongRecord() string {
	var record struct{ Settings settings }
	data := s.read(recordFile)
	_ = json.Unmarshal(data, &record) // A record that is absent or broken has no settings.
	if !s.isFull && record.Settings.model() != s.want {
		return fmt.Sprintf("the record is %s, want %+v", data, s.want)
	}
	return ""
}

// wantedConfDir returns the folder that should have our config. It is empty if none should.
func (s *site) wantedConfDir() string {
	if s.want.isInstalled && s.want.confDir == "" {
		return s.confDir
	}
	return s.want.confDir
}

func (s *site) wantedReadiness() readiness {
	want := readiness{Timeout: s.want.timeout, Source: s.wantedConfDir() + "/" + s.source}
	if s.want.mode == "observe" {
		want.OnTimeout = "delegate"
		want.Timeout = "0s"
		if s.want.observeTimeout != "" {
			want.Timeout = s.want.observeTimeout
		}
	}
	if s.want.skipsDNS {
		want.Skip = []string{"dns"}
	}
	return want
}

// wrongFolder says how the folders differ from the model. On a full disk the gate may be absent, but never wrong.
func (s *site) wrongFolder() string {
	for _, dir := range confDirs {
		var config struct {
			Plugins []struct{ Readiness readiness }
		}
		isThere := json.Unmarshal(s.read(dir+"/00-hnsgate.conflist"), &config) == nil
		isWanted := dir == s.wantedConfDir()
		switch {
		case isThere && !isWanted:
			return "our config is left in " + dir
		case !isThere && isWanted && !s.isFull:
			return "our config is not in " + dir
		case isThere && fmt.Sprint(config.Plugins[0].Readiness) != fmt.Sprint(s.wantedReadiness()):
			return fmt.Sprintf("our config has %v, want %v", config.Plugins[0].Readiness, s.wantedReadiness())
		}
	}
	hasWrapper := func(dir string) bool { return s.read(dir+"/flannel-win") != nil }
	if !s.want.isInstalled && slices.ContainsFunc(binDirs, hasWrapper) {
		return "a wrapper is left"
	}
	return ""
}

// failingPod runs an ADD with each bin folder that containerd may search.
func (s *site) failingPod() string {
	confDir := s.wantedConfDir()
	if confDir == "" {
		confDir = s.confDir
	}
	for _, binDir := range binLayouts[s.binLayout].inUse {
		var err error
		s.ns.Do(func() error {
			err = s.addPod(confDir, binDir)
			return os.RemoveAll("/run/pod")
		})
		if err != nil {
			return fmt.Sprintf("with %s and %s a pod fails: %v", confDir, binDir, err)
		}
	}
	return ""
}

// addPod loads the first config in the folder as containerd does, and runs it through libcni.
func (s *site) addPod(confDir, binDir string) error {
	paths, err := libcni.ConfFiles(confDir, []string{".conf", ".conflist"})
	if err != nil {
		return err
	}
	data, err := os.ReadFile(paths[0])
	if err != nil {
		return err
	}
	if strings.HasSuffix(paths[0], ".conf") {
		data = fmt.Appendf(nil, `{"name": "n", "cniVersion": "1.0.0", "plugins": [%s]}`, data)
	}
	list, err := libcni.ConfListFromBytes(data)
	if err != nil {
		return err
	}
	cni := libcni.NewCNIConfigWithCacheDir([]string{binDir}, "/run/pod/cache", nil)
	result, err := cni.AddNetworkList(s.t.Context(), list, &libcni.RuntimeConf{ContainerID: "pod", NetNS: "/run/pod/netns", IfName: "eth0"})
	if err != nil {
		return err
	}
	text, err := json.Marshal(result)
	if err != nil {
		return err
	}
	if !strings.Contains(string(text), "10.42.2.") {
		return fmt.Errorf("the result has no address of this node: %s", text)
	}
	return nil
}

package containerd

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hnsgate/hnsgate/internal/sys/process"
)

// How configs are loaded is tested against go-cni itself, in test/linux.

func TestReadContainerd(t *testing.T) {
	const v2, v3 = `[plugins."io.containerd.grpc.v1.cri".cni]`, `[plugins.'io.containerd.cri.v1.runtime'.cni]`
	for _, tc := range []struct {
		name  string
		files map[string]string
		want  string
	}{
		{"version 1", map[string]string{"": "[plugins.cri.cni]\nconf_dir = 'one'"}, "one bin 1"},
		{"version 2 with CRLF", map[string]string{"": "version = 2\r\n" + v2 + "\r\n  bin_dir = \"C:\\\\k\"\r\n  conf_dir = \"c:/k\" # ours\r\n"}, `c:/k C:\k 1`},
		{"version 3 with bin_dirs", map[string]string{"": "\ufeffversion = 3\n" + v3 + "\nbin_dir = ''\nbin_dirs = [\n'a',\n'b']\n# conf_dir = 'x'\nmax_conf_num = 0"}, "conf a 0"},
		{"a table of another version", map[string]string{"": "version = 3\n" + v2 + "\nconf_dir = 'ignored'"}, "conf bin 1"},
		{"an inline table", map[string]string{"": "version = 2\n[plugins]\n'io.containerd.grpc.v1.cri'.cni = {conf_dir = 'inline', max_conf_num = 2}"}, "inline bin 2"},
		{"another plugin's bin_dir", map[string]string{"": "[plugins.'io.containerd.image-verifier.v1.bindir']\nbin_dir = 'verifiers'"}, "conf bin 1"},
		{"imports", map[string]string{
			"":          "version = 2\nimports = ['d/*.toml']\n" + v2 + "\nconf_dir = 'root'\nbin_dir = 'kept'",
			"d/1.toml":  "imports = ['../config.toml', '../last']\n" + v2 + "\nconf_dir = 'first'",
			"d/2.toml":  v3 + "\nconf_dir = 'second'",
			"last":      v2 + "\nmax_conf_num = 3",
			"d/ignored": v2 + "\nconf_dir = 'ignored'",
		}, "second kept 3"},
		{"a syntax error", map[string]string{"": "version = 2\n[plugins"}, "conf bin 1 line 2"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			n := folder(t.TempDir())
			for name, content := range tc.files {
				n.write(t, cmp.Or(name, "config.toml"), content)
			}
			r, _ := readContainerd(n.Path("config.toml"), Dirs{Conf: "conf", Bin: "bin"})
			got := fmt.Sprint(r.Conf, " ", r.Bin, " ", r.MaxConfigs)
			if r.Fault != nil {
				got += " " + regexp.MustCompile(`line \d+`).FindString(r.Fault.Error())
			}
			if got != tc.want {
				t.Errorf("got %s, want %s", got, tc.want)
			}
		})
	}
}

func TestChoose(t *testing.T) {
	n := folder(t.TempDir())
	n.write(t, "a/1.conf", "{}")
	n.write(t, "b/1.conf", "{}")
	in := func(name string, e evidence) Runtime {
		return Runtime{Dirs: Dirs{Conf: n.Path(name), Bin: n.Path(name + "-bin")}, evidence: e}
	}
	for _, tc := range []struct {
		name  string
		all   []Runtime
		given Dirs
		want  string // This has the folders, and how many rivals and others there are.
	}{
		{"a config on disk beats the usual folder", []Runtime{in("a", usualPlace), in("empty", onDisk)}, Dirs{}, "empty empty-bin 0 1"},
		{"a folder with a config beats an empty one", []Runtime{in("empty", onDisk), in("a", onDisk)}, Dirs{}, "a a-bin 0 0"},
		{"a service beats a config on disk", []Runtime{in("a", onDisk), in("b", registered)}, Dirs{}, "b b-bin 0 1"},
		{"a process beats a service", []Runtime{in("a", registered), in("b", running)}, Dirs{}, "b b-bin 0 1"},
		{"two equal rivals", []Runtime{in("a", onDisk), in("b", onDisk)}, Dirs{}, "a a-bin 1 1"},
		{"the config folder is given", []Runtime{in("a", running), in("b", usualPlace)}, Dirs{Conf: n.Path("b")}, "b b-bin 0 0"},
		{"the bin folder is given", []Runtime{in("a", running), in("b", usualPlace)}, Dirs{Bin: n.Path("b-bin")}, "b b-bin 0 1"},
		{"an unknown config folder is given", []Runtime{in("a", running)}, Dirs{Conf: n.Path("c")}, "c a-bin 0 0"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			r := choose(tc.all, tc.given)
			if got := fmt.Sprint(filepath.Base(r.Conf), " ", filepath.Base(r.Bin), " ", strings.Count(r.Rivals, ") and "), strings.Count(r.Others, "()")); got != tc.want {
				t.Errorf("got %s, want %s", got, tc.want)
			}
		})
	}
}

type folder string

func (f folder) Path(name string) string { return filepath.Join(string(f), name) }

func (f folder) write(t *testing.T, name, content string) {
	if err := os.MkdirAll(filepath.Dir(f.Path(name)), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(f.Path(name), []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
}

// The watcher detects every 5 s, a node has a shim for each pod, and each process that is listed is opened and read.
func TestDetectLeavesThePodsShimsAlone(t *testing.T) {
	if !process.IsOneOf("containerd", Programs) {
		t.Errorf("%q does not find containerd", Programs)
	}
	if process.IsOneOf("containerd-shim-runhcs-v1", Programs) {
		t.Errorf("%q finds a shim", Programs)
	}
}

func TestEveryBinFolderThatTheConfigNamesOrDefaultsToCounts(t *testing.T) {
	const v2, v3 = "[plugins.'io.containerd.grpc.v1.cri'.cni]\n", "[plugins.'io.containerd.cri.v1.runtime'.cni]\n"
	for _, tc := range []struct {
		name, config string
		hasPlugin    string // These are the folders that have the real plugin.
		want         string
	}{
		{"none is named", "version = 3", "", "default"},
		{"both keys are empty", "version = 3\n" + v3 + "bin_dir = ''\nbin_dirs = ['']", "", "default"},
		{"bin_dir in version 2", "version = 2\n" + v2 + "bin_dir = 'old'", "default", "old"},
		{"both keys in version 2", "version = 2\n" + v2 + "bin_dir = 'old'\nbin_dirs = ['new']", "old new", "old new"},
		{"bin_dir is edited in the default config", "version = 3\n" + v3 + "bin_dir = 'old'\nbin_dirs = ['default']", "old", "old default"},
		{"and both folders have the plugin", "version = 3\n" + v3 + "bin_dir = 'old'\nbin_dirs = ['default']", "old default", "old default"},
		{"bin_dirs is edited in the default config", "version = 3\n" + v3 + "bin_dir = ''\nbin_dirs = ['new']", "new", "new"},
		{"only bin_dir in version 3", "version = 3\n" + v3 + "bin_dir = 'old'", "default", "default old"},
		{"only bin_dirs in version 3", "version = 3\n" + v3 + "bin_dirs = ['empty', 'new']", "new", "new empty default"},
		{"bin_dir in version 4", "version = 4\n" + v3 + "bin_dir = 'old'", "old", "old default"},
		{"bin_dirs in version 4", "version = 4\n" + v3 + "bin_dirs = ['new']", "new", "new"},
		{"the section of an earlier version", "version = 3\n" + v2 + "bin_dir = 'old'", "old", "old default"},
		{"a folder is named twice", "version = 3\n" + v3 + "bin_dir = 'new'\nbin_dirs = ['new', './new']", "new", "new"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			n := folder(t.TempDir())
			t.Chdir(string(n))
			n.write(t, "config.toml", tc.config)
			for dir := range strings.FieldsSeq(tc.hasPlugin) {
				n.write(t, dir+"/flannel", "x")
			}
			r, _ := readContainerd(n.Path("config.toml"), Dirs{Conf: "conf", Bin: "default"})
			r.putPluginsFirst([]string{"flannel"})
			if got := strings.Join(r.BinDirs(), " "); got != tc.want {
				t.Errorf("the bin folders are %q, want %q", got, tc.want)
			}
		})
	}
}

func TestAGivenBinFolderIsTheOnlyOne(t *testing.T) {
	n := folder(t.TempDir())
	found := Runtime{Dirs: Dirs{Conf: n.Path("conf"), Bin: n.Path("a")}, OtherBins: []string{n.Path("b")}}
	if got := choose([]Runtime{found}, Dirs{Bin: n.Path("b")}).BinDirs(); !slices.Equal(got, []string{n.Path("b")}) {
		t.Errorf("with --bin-dir the bin folders are %q", got)
	}
	if got := choose([]Runtime{found}, Dirs{Conf: n.Path("other")}).BinDirs(); !slices.Equal(got, found.BinDirs()) {
		t.Errorf("with only --conf-dir the bin folders are %q", got)
	}
}

func TestTheEndpointForCrictl(t *testing.T) {
	for _, tc := range []struct{ name, config, want string }{
		{"none", "version = 2", ""},
		{"a named pipe", "[grpc]\naddress = '\\\\.\\pipe\\containerd-containerd'", "npipe:////./pipe/containerd-containerd"},
		{"a pipe with slashes", "[grpc]\naddress = '//./pipe/k0s'", "npipe:////./pipe/k0s"},
		{"a socket", "[grpc]\naddress = '/run/k3s/containerd.sock'", "unix:///run/k3s/containerd.sock"},
		{"version 4", "version = 4\n[plugins.'io.containerd.server.v1.grpc']\naddress = '/run/c.sock'", "unix:///run/c.sock"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			n := folder(t.TempDir())
			n.write(t, "config.toml", tc.config)
			r, _ := readContainerd(n.Path("config.toml"), Dirs{})
			if r.Endpoint != tc.want {
				t.Errorf("got %q, want %q", r.Endpoint, tc.want)
			}
		})
	}
}

func TestTheDetectedConfigFolderIsStillKnownIfAnotherIsGiven(t *testing.T) {
	n := folder(t.TempDir())
	n.write(t, "config.toml", fmt.Sprintf("[plugins.cri.cni]\nconf_dir = '%s'", n.Path("detected")))
	running := []process.Process{{Name: "containerd", Args: []string{"containerd", "--config", n.Path("config.toml")}}}
	r := Detect(string(n), running, Dirs{Conf: n.Path("given")}, nil)
	if !slices.Contains(r.OtherConfs, n.Path("detected")) {
		t.Errorf("the other config folders are %q", r.OtherConfs)
	}
	if r = Detect(string(n), running, Dirs{}, nil); slices.Contains(r.OtherConfs, r.Conf) {
		t.Errorf("%s is among the other config folders", r.Conf)
	}
}

func TestABrokenConfigMattersUnlessBothFoldersAreGiven(t *testing.T) {
	n := folder(t.TempDir())
	n.write(t, "config.toml", "[plugins")
	running := []process.Process{{Name: "containerd", Args: []string{"containerd", "--config", n.Path("config.toml")}}}
	if r := Detect(string(n), running, Dirs{Conf: n.Path("conf")}, nil); r.Fault == nil {
		t.Error("the bin folder is only a guess, but there is no fault")
	}
	if r := Detect(string(n), running, Dirs{Conf: n.Path("conf"), Bin: n.Path("bin")}, nil); r.Fault != nil {
		t.Errorf("both folders are given, but there is the fault %v", r.Fault)
	}
}

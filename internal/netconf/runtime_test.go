package netconf

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"
)

// How configs are loaded is tested against go-cni itself, in test/linux.

func TestConfigured(t *testing.T) {
	defaults := Dirs{"conf", "bin"}
	for toml, want := range map[string][]Dirs{
		"[plugins.\"io.containerd.grpc.v1.cri\".cni]\r\n  bin_dir = \"C:\\\\k\\\\cni\"\r\n  conf_dir = \"c:/k/cni/config\" # ours\r\n": {{`c:/k/cni/config`, `C:\k\cni`}},
		"[plugins.'io.containerd.cri.v1.runtime'.cni]\nbin_dir = ''\nbin_dirs = ['C:\\a', 'C:\\b']\n# conf_dir = 'x'":                  {{"conf", `C:\a`}},
		"[plugins.'io.containerd.image-verifier.v1.bindir']\nbin_dir = 'verifiers'":                                                    nil,
	} {
		path := filepath.Join(t.TempDir(), "config.toml")
		if err := os.WriteFile(path, []byte(toml), 0o644); err != nil {
			t.Fatal(err)
		}
		if got := configured(path, defaults); !slices.Equal(got, want) {
			t.Errorf("%s: got %q", toml, got)
		}
	}
}

func TestOneKnownFolderImpliesTheOther(t *testing.T) {
	want := Dirs{"/etc/cni/net.d", "/opt/cni/bin"}
	if runtime.GOOS == "windows" {
		want = Dirs{`C:\k\cni\config`, `C:\k\cni`}
	}
	for _, given := range []Dirs{{Bin: want.Bin}} {
		if got := Detect(given); got != want {
			t.Errorf("%v: got %v", given, got)
		}
	}
}

package windows

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hnsgate/hnsgate/test/agent"
	"github.com/hnsgate/hnsgate/test/build"
	"github.com/hnsgate/hnsgate/test/node"
)

func TestAUsersProcessIsNeitherTheRuntimeNorTheAgent(t *testing.T) {
	s := deploy(t, node.RKE2Flannel)
	s.BringUp()
	s.Write(`C:\user\config.toml`, "version = 2\n[plugins.'io.containerd.grpc.v1.cri'.cni]\nconf_dir = 'C:\\user\\conf'\n")
	s.Write(`C:\user\conf\10.conflist`, s.Unwrapped())
	start := func(asUser bool) {
		for _, path := range []string{`C:\user\containerd.exe`, `C:\user\flanneld.exe`} {
			s.Start(agent.Command{AsUser: asUser, Args: []string{path, "idle", "--config", `C:\user\config.toml`}})
		}
	}
	s.Put("recorder", `C:\user\containerd.exe`)
	s.Put("recorder", `C:\user\flanneld.exe`)
	s.StartKubeProxy()
	start(true)
	exits(t, doctor(s), 0, "config in "+s.Conf, "flanneld is not running")
	start(false)
	contains(t, doctor(s).Stdout, `config in C:\user\conf`, "flanneld is running")
}

// Wine shows a link to a folder as a junction. It shows one to a file as that file, so test/linux has those.
func TestNothingIsWrittenThroughALink(t *testing.T) {
	s := deploy(t, node.RKE2Calico)
	s.BringUp()
	s.Wrap("")
	s.Write(`C:\victim\file`, "precious")
	for _, dir := range []string{node.StateDir, `C:\metrics`} {
		build.Must(t, os.MkdirAll(filepath.Dir(s.Path(dir)), 0o755))
		build.Must(t, os.Symlink(s.Path(`C:\victim`), s.Path(dir)))
	}
	build.Must(t, os.MkdirAll(filepath.Dir(s.Path(node.LogFile)), 0o755))
	build.Must(t, os.Link(s.Path(`C:\victim\file`), s.Path(node.LogFile)))

	getsAddress(t, s.Call("ADD", "ready"))
	s.Wrap(`"timeout": 0`)
	s.SetAdapter("Ethernet")
	fails(t, s.Call("ADD", "logged"), 11)
	says(t, s.Start(agent.Command{Args: []string{tool(s), "install", "--watch", "--metrics-file", `C:\metrics\h.prom`}}), "is a link")
	if got := strings.Join(s.List(`C:\victim`), " "); got != "file" || s.Read(`C:\victim\file`) != "precious" {
		t.Errorf("the victim's folder has %s, and its file %q", got, s.Read(`C:\victim\file`))
	}
}

package linux

import (
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/hnsgate/hnsgate/internal/doctor"
	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/internal/netconf"
	"github.com/hnsgate/hnsgate/test/agent"
	"github.com/hnsgate/hnsgate/test/build"
	"github.com/hnsgate/hnsgate/test/local"
)

// Each release is built from git's history, and runs an ADD on what today's install wrote with every name skipped.
func TestNothingThatInstallWritesFailsAnADDOfAnEarlierRelease(t *testing.T) {
	for _, release := range []string{"34f70b7", "bc679d3", "dd23c60"} {
		t.Run(release, func(t *testing.T) {
			n, flannel := withRecorder(t)
			checkout := n.Path("checkout")
			_, err := build.Run(build.Root(), nil, "sh", "-ec",
				`mkdir "$0"; git -c safe.directory='*' archive "$1" | tar -xC "$0"; make -sC "$0" build-linux VERSION="$1"`, checkout, release)
			build.Must(t, err)
			n.Write(local.SubnetFile, local.SubnetEnv)
			n.Write("net.d/10.conf", n.Entry("flannel", ""))
			n.Write("net.d/00-hnsgate.conflist", `{"type": "flannel-win", "readiness": {"logFile": ""}}`)
			everything := strings.Join(slices.Concat(gate.Skippable(), doctor.Names()), ",")
			install := []string{n.Path("bin/flannel-win"), "install", "--skip", everything, "--timeout", "3", "--conf-dir", n.Conf, "--bin-dir", n.Bin}
			if out := n.Wait(n.Start(agent.Command{Args: install})); out.ExitCode != 0 {
				t.Fatal(out)
			}

			ours, err := netconf.Load(n.Path("net.d/00-hnsgate.conflist"))
			build.Must(t, err)
			old := filepath.Join(checkout, "bin", "linux-"+runtime.GOARCH, "flannel-win")
			out := n.Wait(n.Start(agent.PluginCall(old, n.Bin, "ADD", string(ours.Passed(0).Bytes()))))
			if out.ExitCode != 0 || len(flannel.Calls("ADD")) != 1 {
				t.Errorf("its ADD says %s", out)
			}
		})
	}
}

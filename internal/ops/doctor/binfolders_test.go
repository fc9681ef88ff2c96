package doctor

import (
	"testing"
	"time"

	"github.com/hnsgate/hnsgate/internal/host/hosttest"
	"github.com/hnsgate/hnsgate/internal/ops/containerd"
	"github.com/hnsgate/hnsgate/internal/ops/doctor/survey"
	"github.com/hnsgate/hnsgate/internal/profile"
)

func TestANodeWithSeveralBinFolders(t *testing.T) {
	for _, tc := range []struct {
		name        string
		programs    []string
		wantWrapper string
	}{
		{
			name:        "all is in the second folder",
			programs:    []string{"b/flannel", "b/flannel-win"},
			wantWrapper: "^ok .*b.flannel-win",
		},
		{
			name:        "both folders have the real plugin and the wrapper",
			programs:    []string{"a/flannel", "a/flannel-win", "b/flannel", "b/flannel-win"},
			wantWrapper: "^ok .*a.flannel-win",
		},
		{
			name:        "one folder has the real plugin without the wrapper",
			programs:    []string{"a/flannel", "a/flannel-win", "b/flannel"},
			wantWrapper: "^fail .*no flannel-win.* in .*b, so every pod fails if containerd looks only in that folder",
		},
		{
			name:        "the wrapper is not beside the real plugin",
			programs:    []string{"a/flannel-win", "b/flannel"},
			wantWrapper: "^fail .*no flannel-win.* in .*b, so",
		},
	} {
		t.Run(tc.name, func(t *testing.T) {
			n := hosttest.New(t)
			n.Write("net.d/10.conf", n.Entry("flannel-win", ""))
			for _, name := range append(tc.programs, "b/win-overlay", "b/host-local") {
				n.Write(name, "x")
			}
			runtime := containerd.Runtime{
				Dirs:      containerd.Dirs{Conf: n.Path("net.d"), Bin: n.Path("a")},
				OtherBins: []string{n.Path("b")},
			}
			surveyor := survey.Surveyor{Machine: n, Profile: profile.Flannel, Timeout: time.Minute}
			node := surveyor.Read(t.Context(), runtime)
			wants(t, "plugin", finding(node, "plugin"), "^ok")
			wants(t, "binaries", finding(node, "binaries"), "^ok")
			wants(t, "wrapper", finding(node, "wrapper"), tc.wantWrapper)
		})
	}
}

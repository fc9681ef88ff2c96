package install

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestTheStateOfANodeThatWasInstalled(t *testing.T) {
	const source = "conf/10-calico.conflist"
	const foreign = `{"name": "n", "type": "other"}`
	for _, tc := range []struct {
		name       string
		change     func(node)
		want       State
		wantConfig bool
	}{
		{"nothing changes", func(node) {}, CanWrap, true},
		{"the source is absent", func(n node) { n.remove(source) }, Keep, true},
		{"the source is broken", func(n node) { n.write(source, "{") }, Keep, true},
		{"the folder is empty", func(n node) { n.remove("conf") }, AwaitsSource, false},
		{"another CNI comes first", func(n node) { n.write("conf/05.conf", foreign) }, Withdraw, false},
		{"max_conf_num is 2", func(n node) { n.runtime.MaxConfigs = 2 }, Withdraw, false},
		{"the source names the wrapper", func(n node) {
			n.write(source, strings.Replace(theirs, "calico", "calico-win", 1))
		}, WrappedByHand, false},
		{"ours is broken, and another CNI comes first", func(n node) {
			n.write(ourConfig, "{")
			n.write("conf/05.conf", foreign)
		}, Withdraw, false},
	} {
		t.Run(tc.name, func(t *testing.T) {
			n := newNode(t)
			in := n.installer("v1", nil)
			n.round(in)
			tc.change(n)
			if plan := n.round(in); plan.State != tc.want {
				t.Errorf("the state is %d, want %d: %v", plan.State, tc.want, plan.Problem)
			}
			if n.has(ourConfig) != tc.wantConfig {
				t.Errorf("our config is there: %t", n.has(ourConfig))
			}
		})
	}
}

func TestTheWrapperIsBesideTheRealPluginInEachBinFolder(t *testing.T) {
	const second, third = "second/hnsgate-calico" + exe, "third/hnsgate-calico" + exe
	n := newNode(t)
	n.runtime.OtherBins = []string{filepath.Join(n.root, "second"), filepath.Join(n.root, "third")}
	n.write("second/calico"+exe, "calico")
	n.write("third/other"+exe, "other")
	n.do(n.plan("v1", nil))
	n.mustHave(ourBinary, second)
	n.mustLack(third)

	n.remove("second/calico" + exe)
	n.write("third/calico"+exe, "calico")
	n.do(n.plan("v2", nil))
	for _, name := range []string{ourBinary, second, third} {
		if got := n.files()[name]; got != "v2" {
			t.Errorf("%s is %q after the upgrade", name, got)
		}
	}

	n.do(n.loaded("").PlanRemoval())
	n.mustLack(ourBinary, second, third)
}

func TestAFormerBinFolderKeepsItsWrapper(t *testing.T) {
	n := newNode(t)
	in := n.installer("v1", nil)
	n.round(in)
	n.write("new/calico"+exe, "calico")
	n.runtime.Bin = filepath.Join(n.root, "new")
	n.round(in)
	// containerd has not been restarted, and still looks in the old folder.
	n.remove(ourBinary)
	n.round(in)
	n.mustHave(ourBinary, "new/hnsgate-calico"+exe)

	n.do(n.loaded("").PlanRemoval())
	n.mustLack(ourBinary, "new/hnsgate-calico"+exe)
}

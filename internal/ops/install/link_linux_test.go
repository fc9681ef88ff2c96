package install

import (
	"os"
	"path/filepath"
	"testing"
)

func TestAnUpgradeKeepsAConfigWhoseFolderHasTwoNames(t *testing.T) {
	n := newNode(t)
	link := filepath.Join(n.root, "link")
	n.must(os.Symlink(n.runtime.Conf, link))
	n.installWithoutRecord(Flags{"conf-dir": {link}}, true)

	n.do(n.plan("v2", nil))
	n.mustHave(ourConfig)
	if again := n.loaded("v2").Plan(); len(again.Steps) > 0 {
		t.Errorf("the next run has the step %q", again.Steps[0].Description)
	}
}

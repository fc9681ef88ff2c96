package cli

import (
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestInstallMendsAWrapperThatMayNotBeRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := newNode(t)
		code, output := run(t.Context(), n, "install")
		wantResult(t, code, output, 0, "mode enforce")
		wrapper := n.Path("bin/flannel-win")
		if err := os.Chmod(wrapper, 0o644); err != nil {
			t.Fatal(err)
		}
		code, output = run(t.Context(), n, "install")
		wantResult(t, code, output, 0, "replace "+wrapper)
	})
}

func TestADryRunOfAChangeReportsNoEditThatNobodyMade(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := newNode(t)
		code, output := run(t.Context(), n, "install")
		wantResult(t, code, output, 0, "mode enforce")
		// install writes the config after the settings, but perhaps within one tick of the file system's clock.
		info, err := os.Stat(n.Path("net.d/00-hnsgate.conflist"))
		if err != nil {
			t.Fatal(err)
		}
		if err := os.Chtimes(n.Path("net.d/00-hnsgate.conflist"), time.Time{}, info.ModTime().Add(time.Second)); err != nil {
			t.Fatal(err)
		}
		if _, output := run(t.Context(), n, "install --dry-run --observe"); strings.Contains(output, "an edit") {
			t.Errorf("got:\n%s", output)
		}
	})
}

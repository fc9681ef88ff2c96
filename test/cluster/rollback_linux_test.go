package cluster

import (
	"path/filepath"
	"strings"

	"github.com/hnsgate/hnsgate/test/build"
)

// buildReleased builds the released commit from the repository's history, and returns its checkout.
func (c *cluster) buildReleased() string {
	dir := c.t.TempDir()
	for _, command := range [][]string{
		{"git", "-c", "safe.directory=*", "-C", build.Root(), "archive", "--output", dir + "/source.tar", releasedCommit},
		{"tar", "-xf", "source.tar"},
		{"make", "-s", "build-linux", "VERSION=" + releasedCommit},
		{"sh", "-c", "cp bin/linux-*/flannel-win ."},
	} {
		_, err := build.Run(dir, nil, command[0], command[1:]...)
		build.Must(c.t, err)
	}
	return dir
}

// upgradesAndRollsBack goes from the released chart and image to today's, and back, by the manual's steps.
func (c *cluster) upgradesAndRollsBack() {
	released := c.buildReleased()
	c.importImage(releasedImage, filepath.Join(released, "flannel-win"))
	runsReleased := func(want bool) {
		c.t.Helper()
		build.Eventually(c.t, "the node has the binary of its pod", func() bool {
			version, err := c.try(binDir+"/flannel-win", "version")
			return err == nil && strings.Contains(version, " "+releasedCommit+" ") == want
		})
	}

	c.helm("install", "hnsgate", c.chartForLinux(released, "released-chart"), "--set", "image="+releasedImage+","+folderValues)
	c.awaitMode("hnsgate", "observe")
	runsReleased(true)

	c.runManual(`--reuse-values --set image="$IMAGE"`, "IMAGE="+image)
	runsReleased(false)
	c.awaitMode("hnsgate", "observe")
	c.upgrade("mode=enforce")
	c.awaitMode("hnsgate", "enforce")

	if out := c.runManual("helm rollback", "REVISION=1"); !strings.Contains(out, "image: "+releasedImage) {
		c.t.Errorf("the steps do not show the revision's image:\n%s", out)
	}
	runsReleased(true)
	c.awaitMode("hnsgate", "observe")
	c.runPod("rolled-back")
	c.awaitFirstRun("rolled-back")
}

package cluster

import (
	"runtime"
	"strings"

	"github.com/hnsgate/hnsgate/test/build"
)

// Today's source stands in for an earlier release, under this version.
const (
	earlierVersion = "v0.0.1"
	earlierImage   = "localhost/hnsgate:" + earlierVersion
)

func (c *cluster) importEarlierImage() {
	dir := c.t.TempDir()
	_, err := build.Run(build.Root(), nil, "make", "-s", "build-linux", "VERSION="+earlierVersion, "GOARCH="+runtime.GOARCH, "BIN="+dir)
	build.Must(c.t, err)
	c.importImage(earlierImage, dir+"/linux-"+runtime.GOARCH+"/flannel-win")
}

// awaitInstalledVersion waits until the node's wrapper is the earlier release's, or until it is not.
func (c *cluster) awaitInstalledVersion(isEarlier bool) {
	c.t.Helper()
	build.Eventually(c.t, "the node has the binary of its pod", func() bool {
		version, err := c.try(binDir+"/flannel-win", "version")
		return err == nil && strings.Contains(version, " "+earlierVersion+" ") == isEarlier
	})
}

// upgradesAndRollsBack goes from an earlier image to today's, then to enforcing, and back, by the manual's steps.
func (c *cluster) upgradesAndRollsBack() {
	c.importEarlierImage()
	c.helm("install", "hnsgate", c.files.Path("chart"), "--set", "image="+earlierImage+","+folderValues)
	c.awaitMode("hnsgate", "observe")
	c.awaitInstalledVersion(true)

	c.runManual(`--reuse-values --set image="$IMAGE"`, "IMAGE="+image)
	c.awaitInstalledVersion(false)
	c.awaitLog("version: " + earlierVersion + " -> ")
	c.awaitMode("hnsgate", "observe")
	c.upgrade("mode=enforce")
	c.awaitMode("hnsgate", "enforce")

	if out := c.runManual("helm rollback", "REVISION=1"); !strings.Contains(out, "image: "+earlierImage) {
		c.t.Errorf("the steps do not show the revision's image:\n%s", out)
	}
	c.awaitInstalledVersion(true)
	c.awaitMode("hnsgate", "observe")
	c.runPod("rolled-back")
	c.awaitFirstRun("rolled-back")
}

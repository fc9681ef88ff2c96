package cluster

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hnsgate/hnsgate/test/build"
)

// manualsBlock returns the first block of shell commands in docs/fleet.md that has the text.
func manualsBlock(t *testing.T, text string) string {
	t.Helper()
	page, err := os.ReadFile(filepath.Join(build.Root(), "docs", "fleet.md"))
	build.Must(t, err)
	for _, rest := range strings.Split(string(page), "```sh\n")[1:] {
		block, _, _ := strings.Cut(rest, "```")
		if strings.Contains(block, text) {
			return block
		}
	}
	t.Fatalf("docs/fleet.md has no command with %q", text)
	return ""
}

// manualsLine returns the line of that block that has the text.
func manualsLine(t *testing.T, text string) string {
	t.Helper()
	for line := range strings.Lines(manualsBlock(t, text)) {
		if strings.Contains(line, text) {
			return strings.TrimSpace(line)
		}
	}
	return ""
}

// runManual runs a block of the manual, with these variables, and returns its output. It replaces only the chart's
// path, and the way in which a Windows pod names the program.
func (c *cluster) runManual(text string, variables ...string) string {
	c.t.Helper()
	script := strings.NewReplacer(
		"deploy/chart", c.files.Path("chart"),
		`cmd /c '%CONTAINER_SANDBOX_MOUNT_POINT%\hnsgate\flannel-win.exe`, `/busybox sh -c '/flannel-win`,
	).Replace(manualsBlock(c.t, text))
	// The manual's commands have no time limit of their own.
	out, err := c.try("env", append(variables, "timeout", "180", "sh", "-ec", script)...)
	build.Must(c.t, err)
	return out
}

package windows

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hnsgate/hnsgate/test/build"
	"github.com/hnsgate/hnsgate/test/node"
)

// Wine 8 lacks the call with which os.RemoveAll deletes, so every t.TempDir would
// fail. This file, added to each suite, turns on Go's way for older Windows.
const olderDelete = `
import _ "unsafe"

//go:linkname deleteatFallback internal/syscall/windows.TestDeleteatFallback
var deleteatFallback bool

func init() { deleteatFallback = true }
`

// The product's unit tests, those for Windows alone among them, as Windows programs.
// They need both cores for minutes, which would starve the other tests' reads that have a time limit.
func TestUnitTests(t *testing.T) {
	goCommand := func(args ...string) string {
		out, err := build.Run(build.Root(), []string{"GOOS=windows", "GOARCH=amd64"}, "go", args...)
		build.Must(t, err)
		return out
	}
	dir := t.TempDir()
	added := map[string]string{}
	for line := range strings.Lines(goCommand("list", "-f", "{{if or .TestGoFiles .XTestGoFiles}}{{.Name}} {{.Dir}}{{end}}", "./...")) {
		name, source, _ := strings.Cut(strings.TrimSpace(line), " ")
		added[filepath.Join(source, "wine_test.go")] = filepath.Join(dir, name)
		build.Must(t, os.WriteFile(filepath.Join(dir, name), []byte("package "+name+olderDelete), 0o644))
	}
	overlay, err := json.Marshal(struct{ Replace map[string]string }{added})
	build.Must(t, err)
	build.Must(t, os.WriteFile(filepath.Join(dir, "overlay.json"), overlay, 0o644))

	n := node.Boot(t)
	goCommand("test", "-c", "-vet=off", "-overlay", filepath.Join(dir, "overlay.json"), "-ldflags=-checklinkname=0", "-o", n.Path(`C:\unit`)+"/", "./...")
	suites := n.List(`C:\unit`)
	if len(suites) == 0 || len(suites) != len(added) {
		t.Fatalf("built %v for %d packages", suites, len(added))
	}
	for _, suite := range suites {
		// The watcher's other tests poll for virtual hours, which shows nothing of Windows and takes Wine minutes.
		only := map[string]string{"watcher.test.exe": "Tail|EverySetting|Follow"}[suite]
		if out := n.Run(`C:\unit\`+suite, "-test.short", "-test.timeout=5m", "-test.run="+only); out.ExitCode != 0 {
			t.Errorf("%s:\n%s", suite, out)
		}
	}
}

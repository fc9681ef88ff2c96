package docs

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/internal/netconf"
	"github.com/hnsgate/hnsgate/internal/ops/doctor"
	"github.com/hnsgate/hnsgate/test/build"
)

func read(t *testing.T, name string) string {
	data, err := os.ReadFile(filepath.Join(build.Root(), name))
	build.Must(t, err)
	return string(data)
}

func matches(pattern, text string) (found []string) {
	for _, m := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, m[1])
	}
	return found
}

// firstColumn returns the names in the table under a heading.
func firstColumn(page, heading string) []string {
	_, section, _ := strings.Cut(page, "\n## "+heading+"\n")
	section, _, _ = strings.Cut(section, "\n#")
	return matches("(?m)^\\| `([^`]+)` \\|", section)
}

func TestTheReferenceHasTheCodesKeysAndChecks(t *testing.T) {
	reference := read(t, "docs/configuration.md")
	if got := firstColumn(reference, "Settings"); !slices.Equal(got, netconf.Keys()) {
		t.Errorf("the keys in the reference are %v", got)
	}
	for _, tc := range []struct {
		where string
		got   []string
	}{
		{"the reference", firstColumn(reference, "Checks")},
		{"troubleshooting", matches("(?m)^### `(.+)`$", read(t, "docs/troubleshooting.md"))},
	} {
		t.Run(tc.where, func(t *testing.T) {
			if fmt.Sprint(tc.got) != fmt.Sprint(gate.Skippable()) {
				t.Errorf("the checks in %s are %v", tc.where, tc.got)
			}
		})
	}
}

func TestTheManualHasEveryFinding(t *testing.T) {
	for _, name := range doctor.Names() {
		if !strings.Contains(read(t, "docs/commands.md"), "| `"+name+"`") {
			t.Errorf("docs/commands.md lacks %s", name)
		}
	}
}

func TestLinksLeadSomewhere(t *testing.T) {
	pages, err := filepath.Glob(filepath.Join(build.Root(), "docs", "*.md"))
	build.Must(t, err)
	for _, page := range append(pages, filepath.Join(build.Root(), "README.md"), filepath.Join(build.Root(), "CONTRIBUTING.md"), filepath.Join(build.Root(), "CHANGELOG.md"), filepath.Join(build.Root(), "SECURITY.md")) {
		text, err := os.ReadFile(page)
		build.Must(t, err)
		for _, link := range matches(`\]\(([^)]+)\)`, string(text)) {
			file, anchor, _ := strings.Cut(link, "#")
			target := filepath.Join(filepath.Dir(page), cmp.Or(file, filepath.Base(page)))
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if anchor != "" && !slices.Contains(anchorsIn(t, target), anchor) {
				t.Errorf("%s: %s has no heading for #%s", page, target, anchor)
			}
		}
	}
}

// anchorsIn spells a page's headings as GitHub does in links.
func anchorsIn(t *testing.T, page string) (anchors []string) {
	text, err := os.ReadFile(page)
	build.Must(t, err)
	for _, heading := range matches(`(?m)^#+ (.+)$`, string(text)) {
		plain := regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(heading), "")
		anchors = append(anchors, strings.ReplaceAll(plain, " ", "-"))
	}
	return anchors
}

func TestNothingForTestsIsShipped(t *testing.T) {
	for _, goos := range []string{"windows", "linux"} {
		packages, err := build.Run(build.Root(), []string{"GOOS=" + goos}, "go", "list", "-deps", "./plugins/...")
		build.Must(t, err)
		if found := matches(`(?m)^(testing.*|.*/hnsgate/.*test.*|k8s\.io/.*)$`, packages); found != nil {
			t.Errorf("the %s binaries import %v", goos, found)
		}
	}
}

func TestThePublicPackagesAreLight(t *testing.T) {
	packages, err := build.Run(build.Root(), []string{"GOOS=windows"}, "go", "list", "-deps", "./pkg/...")
	build.Must(t, err)
	if found := matches(`(?m)^(.*(toml|yaml|fsnotify|hnsgate/internal/(?:netconf|profile|ops)).*)$`, packages); found != nil {
		t.Errorf("they import %v", found)
	}
}

func TestNoInternalTypeShowsInThePublicAPI(t *testing.T) {
	for _, name := range []string{"hnsready", "subnetenv"} {
		api, err := build.Run(build.Root(), nil, "go", "doc", "-all", "./pkg/"+name)
		build.Must(t, err)
		if found := matches(`[^= ] +[^\w=]*((?:gate|hns|nic|answer|boot)\.[A-Z]\w*)`, api); found != nil {
			t.Errorf("%s shows %v", name, found)
		}
	}
}

func TestTheManualsQueriesAreThoseThatPromtoolTests(t *testing.T) {
	queries := matches(`(?m)^(sum\(hnsgate\S+)`, read(t, "docs/fleet.md"))
	if tested := matches(`(?m)- expr: (.*)$`, read(t, "deploy/alerts_test.yaml")); queries == nil || !slices.Equal(queries, tested) {
		t.Errorf("the manual has %q, and the test %q", queries, tested)
	}
}

package netconf

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hnsgate/hnsgate/pkg/textfile"
)

// SkipFileName is a file beside the installed config, with the skipped names that readiness.skip must not have.
// An earlier release fails every ADD on a name or a key in its config that it does not know.
const SkipFileName = "hnsgate.skip"

// firstReleaseChecks are the names that every release accepts in readiness.skip. This list never grows.
var firstReleaseChecks = []string{
	"source", "files", "subnet-file", "nodename", "hns", "network", "boot", "subnet", "management-ip", "interface",
	"node-ip", "endpoint", "plugin",
}

// SplitSkip divides names between readiness.skip and the skip file.
func SplitSkip(names []string) (inConfig, inFile []string) {
	for _, name := range names {
		name = strings.ToLower(name)
		switch {
		case slices.Contains(inConfig, name), slices.Contains(inFile, name):
		case slices.Contains(firstReleaseChecks, name):
			inConfig = append(inConfig, name)
		default:
			inFile = append(inFile, name)
		}
	}
	return inConfig, inFile
}

// ReadSkipFile returns the names in a config folder's skip file, which need not exist.
func ReadSkipFile(confDir string) []string {
	data, _ := textfile.Read(filepath.Join(confDir, SkipFileName), 4<<10)
	text, _ := textfile.Decode(data)
	return strings.Fields(strings.ToLower(string(text)))
}

// CheckSkip returns an error for the first name that is not valid.
func CheckSkip(names, valid []string) error {
	for _, name := range names {
		if _, err := oneOf(name, valid); err != nil {
			return fmt.Errorf("skip: %w", err)
		}
	}
	return nil
}

// SkipNotice says what is skipped, and how to undo that. It is empty if nothing is.
func SkipNotice(names []string) string {
	if len(names) == 0 {
		return ""
	}
	return "skipping " + strings.Join(names, ", ") + "; to check everything again, run install with --skip="
}

package isolate

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// notSettings can be written, but the kernel changes them itself, or acts when they are read.
var notSettings = []string{"ns_last_pid", "perf_event_max_sample_rate", "tainted", "stat_refresh"}

// kernelSettings returns the values below root that can be both read and written, by path.
func kernelSettings(root string) map[string]string {
	settings := map[string]string{}
	_ = filepath.Walk(root, func(path string, info fs.FileInfo, _ error) error {
		if info != nil && info.Mode().IsRegular() && info.Mode()&0o600 == 0o600 && !slices.Contains(notSettings, info.Name()) {
			value, _ := os.ReadFile(path) // some have no value until they are set
			settings[path] = strings.TrimSpace(string(value))
		}
		return nil
	})
	return settings
}

// changes leaves out a setting that has come or gone, as those of a network link do.
func changes(before, after map[string]string) (err error) {
	for path, was := range before {
		if is, exists := after[path]; exists && is != was {
			err = errors.Join(err, fmt.Errorf("the kernel setting %s has changed from %q to %q", path, was, is))
		}
	}
	return err
}

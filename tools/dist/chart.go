package main

import (
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"strings"
)

// chartVersion is a semantic version, as Helm demands, also for a commit that has no tag.
func chartVersion(version string) string {
	if regexp.MustCompile(`^v?\d+\.\d+\.\d+`).MatchString(version) {
		return strings.TrimPrefix(version, "v")
	}
	return "0.0.0-g" + version
}

// chart returns what helm package would pack, for this release.
func chart(version, image string) (files []file, err error) {
	settings := map[string]map[string]string{
		"Chart.yaml":  {"version": chartVersion(version), "appVersion": version},
		"values.yaml": {"image": image},
	}
	source := os.DirFS("deploy/chart")
	err = fs.WalkDir(source, ".", func(name string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() {
			return err
		}
		data, err := fs.ReadFile(source, name)
		for key, value := range settings[name] {
			data = regexp.MustCompile(`(?m)^`+key+`: .*`).ReplaceAllLiteral(data, fmt.Appendf(nil, "%s: %q", key, value))
		}
		files = append(files, file{"hnsgate/" + name, 0o644, data})
		return err
	})
	return files, err
}

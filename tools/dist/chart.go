package main

import (
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"strings"
)

var semanticVersion = regexp.MustCompile(`^v?\d+\.\d+\.\d+`)

// chartVersion returns a semantic version, as Helm demands, also for a commit that has no tag.
func chartVersion(version string) string {
	if semanticVersion.MatchString(version) {
		return strings.TrimPrefix(version, "v")
	}
	return "0.0.0-g" + version
}

// chart returns what helm package would pack, for this release.
func chart(version, image string) ([]file, error) {
	var files []file
	source := os.DirFS("deploy/chart")
	err := fs.WalkDir(source, ".", func(name string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() {
			return err
		}
		data, err := fs.ReadFile(source, name)
		if err != nil {
			return err
		}
		switch name {
		case "Chart.yaml":
			data = withValue(data, "version", chartVersion(version))
			data = withValue(data, "appVersion", version)
		case "values.yaml":
			data = withValue(data, "image", image)
		}
		files = append(files, file{name: "hnsgate/" + name, mode: 0o644, data: data})
		return nil
	})
	return files, err
}

// withValue returns the YAML with another value for a top-level key. It keeps the comments on the other lines.
func withValue(yaml []byte, key, value string) []byte {
	line := regexp.MustCompile(`(?m)^` + key + `: .*`)
	return line.ReplaceAllLiteral(yaml, fmt.Appendf(nil, "%s: %q", key, value))
}

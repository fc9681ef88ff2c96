package main

import (
	"debug/buildinfo"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// output runs a command, and returns what it has printed. Its error has the command's stderr.
func output(cmd *exec.Cmd) ([]byte, error) {
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return nil, fmt.Errorf("%s: %s", cmd, exit.Stderr)
	}
	return out, err
}

// sbom lists what a binary says that it is made of, and Go's standard library.
func sbom(cyclonedx, binary, version string) ([]byte, error) {
	info, err := buildinfo.ReadFile(binary)
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(cyclonedx, "bin", "-json", "-std", "-noserial", "-notimestamp", "-version", version, binary)
	// The tool takes the platform in its package URLs from its own environment, and not from the binary.
	cmd.Env = os.Environ()
	for _, setting := range info.Settings {
		if setting.Key == "GOOS" || setting.Key == "GOARCH" {
			cmd.Env = append(cmd.Env, setting.Key+"="+setting.Value)
		}
	}
	return output(cmd)
}

var licenceName = regexp.MustCompile(`(?i)^(licen[cs]e|copying|notice|patents)`)

// licences returns those of Go, and of each module that is linked into one of the binaries.
func licences(binaries ...string) (files []file, err error) {
	modules := map[string]bool{}
	for _, binary := range binaries {
		info, err := buildinfo.ReadFile(binary)
		if err != nil {
			return nil, err
		}
		for _, module := range info.Deps {
			modules[module.Path] = true
		}
	}
	list, errList := output(exec.Command("go", append([]string{"list", "-m", "-f", "{{.Path}} {{.Dir}}"},
		slices.Sorted(maps.Keys(modules))...)...))
	root, errRoot := output(exec.Command("go", "env", "GOROOT"))
	if err := errors.Join(errList, errRoot); err != nil {
		return nil, err
	}
	for line := range strings.Lines("go " + string(root) + string(list)) {
		module, dir, _ := strings.Cut(strings.TrimSpace(line), " ")
		entries, _ := os.ReadDir(dir) // an error shows as the lack of a licence
		entries = slices.DeleteFunc(entries, func(e os.DirEntry) bool {
			return e.IsDir() || !licenceName.MatchString(e.Name())
		})
		if len(entries) == 0 {
			return nil, fmt.Errorf("%s has no licence in %s", module, dir)
		}
		for _, e := range entries {
			data, err := os.ReadFile(filepath.Join(dir, e.Name()))
			if err != nil {
				return nil, err
			}
			files = append(files, file{"licenses/" + module + "/" + e.Name(), 0o644, data})
		}
	}
	return files, nil
}

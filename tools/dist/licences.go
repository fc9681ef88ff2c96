package main

import (
	"debug/buildinfo"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var licenceName = regexp.MustCompile(`(?i)^(licen[cs]e|copying|notice|patents)`)

// licences returns those of Go, and of each module that is linked into one of the binaries.
func licences(binaries []string) ([]file, error) {
	goRoot, err := output(exec.Command("go", "env", "GOROOT"))
	if err != nil {
		return nil, err
	}
	files, err := licencesIn("go", strings.TrimSpace(string(goRoot)))
	if err != nil {
		return nil, err
	}

	modules, err := linkedModules(binaries)
	if err != nil {
		return nil, err
	}
	args := append([]string{"list", "-m", "-f", "{{.Path}} {{.Dir}}"}, modules...)
	list, err := output(exec.Command("go", args...))
	if err != nil {
		return nil, err
	}
	for line := range strings.Lines(string(list)) {
		module, dir, _ := strings.Cut(strings.TrimSpace(line), " ")
		found, err := licencesIn(module, dir)
		if err != nil {
			return nil, err
		}
		files = append(files, found...)
	}
	return files, nil
}

// linkedModules returns the paths of the modules that the binaries depend on, sorted.
func linkedModules(binaries []string) ([]string, error) {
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
	return slices.Sorted(maps.Keys(modules)), nil
}

// licencesIn returns the licence files in a module's top folder. There must be at least one.
func licencesIn(module, dir string) ([]file, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, fmt.Errorf("reading the licence of %s: %w", module, err)
	}
	var files []file
	for _, e := range entries {
		if e.IsDir() || !licenceName.MatchString(e.Name()) {
			continue
		}
		data, err := os.ReadFile(filepath.Join(dir, e.Name()))
		if err != nil {
			return nil, err
		}
		files = append(files, file{name: "licenses/" + module + "/" + e.Name(), mode: 0o644, data: data})
	}
	if len(files) == 0 {
		return nil, fmt.Errorf("%s has no licence in %s", module, dir)
	}
	return files, nil
}

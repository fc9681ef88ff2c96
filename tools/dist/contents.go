package main

import (
	"os"
	"path/filepath"
)

// shipped are the patterns of the repository's files that each archive has.
var shipped = []string{
	"LICENSE", "README.md", "CONTRIBUTING.md", "SECURITY.md", "docs/*.md", "examples/*",
	"deploy/*.yaml", "deploy/Containerfile", "deploy/chart/*.*", "deploy/chart/templates/*",
}

// contents returns the files of the archive that has these binaries.
func contents(binaries []string) ([]file, error) {
	var files []file
	for _, path := range binaries {
		data, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		files = append(files, file{name: filepath.Base(path), mode: 0o755, data: data})
	}
	for _, pattern := range shipped {
		matches, err := readMatches(pattern)
		if err != nil {
			return nil, err
		}
		files = append(files, matches...)
	}
	others, err := licences(binaries)
	if err != nil {
		return nil, err
	}
	return append(files, others...), nil
}

// readMatches returns the files that match a pattern. There must be at least one.
func readMatches(pattern string) ([]file, error) {
	paths, err := filepath.Glob(pattern)
	if err != nil {
		return nil, err
	}
	if len(paths) == 0 {
		return nil, &os.PathError{Op: "read", Path: pattern, Err: os.ErrNotExist}
	}
	var files []file
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		files = append(files, file{name: filepath.ToSlash(path), mode: 0o644, data: data})
	}
	return files, nil
}

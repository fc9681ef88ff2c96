package install

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/hnsgate/hnsgate/internal/host"
)

// On Windows a file cannot be replaced in the moment that the runtime or a virus scanner reads it.
const (
	triesPerStep = 10
	betweenTries = 100 * time.Millisecond
)

// Plan is what a run would change. It has no steps if all is as it should be.
type Plan struct {
	Steps   []Step
	Warning string
}

// Step is one atomic change.
type Step struct {
	Description string
	change      func() error
}

// Do makes the change.
func (s Step) Do() error {
	err := s.change()
	for try := 1; err != nil && try < triesPerStep; try++ {
		time.Sleep(betweenTries)
		err = s.change()
	}
	if err != nil {
		return fmt.Errorf("cannot %s: %w", s.Description, err)
	}
	return nil
}

func write(path string, program []byte) Step {
	return Step{"write " + path, func() error { return host.ReplaceFile(path, program, 0o755) }}
}

func removal(path string) Step {
	return Step{"remove " + path, func() error { return discard(path) }}
}

// removals has a step for each of the files that exists.
func removals(paths []string) (steps []Step) {
	for _, path := range paths {
		if _, err := os.Lstat(path); err == nil {
			steps = append(steps, removal(path))
		}
	}
	return steps
}

// beside returns the files whose names are that of path, a dot, and something that ends in suffix.
func beside(path, suffix string) (paths []string) {
	dir, name := filepath.Split(path)
	entries, _ := os.ReadDir(dir)
	for _, e := range entries {
		if strings.HasPrefix(e.Name(), name+".") && strings.HasSuffix(e.Name(), suffix) {
			paths = append(paths, dir+e.Name())
		}
	}
	return paths
}

package volatile

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/hnsgate/hnsgate/internal/sys/files"
)

// Dir is emptied at each boot.
const Dir = "/run/hnsgate"

// Clock returns when this boot began. Linux does not say how the clock was set at the boot.
func (Store) Clock() Clock {
	text, err := os.ReadFile("/proc/uptime")
	if err != nil {
		return Clock{}
	}
	var seconds float64
	if _, err := fmt.Sscan(string(text), &seconds); err != nil {
		return Clock{}
	}
	uptime := time.Duration(seconds * float64(time.Second))
	booted := time.Now().Add(-uptime)
	return Clock{BootedThen: booted, BootedNow: booted, Uptime: uptime}
}

// VolatileText returns a text that was kept, or "".
func (Store) VolatileText(name string) string {
	text, err := os.ReadFile(filepath.Join(Dir, name))
	if err != nil {
		return ""
	}
	return string(text)
}

// SetVolatileText keeps a text until the next boot.
func (Store) SetVolatileText(name, value string) error {
	return files.WritePrivate(filepath.Join(Dir, name), []byte(value))
}

// RegistryTime returns zero, since only Windows has a registry.
func (Store) RegistryTime(string) time.Time { return time.Time{} }

// VolatileWritable reports whether texts can be kept.
func (Store) VolatileWritable() bool { return files.WriteObstacle(Dir) == nil }

// DeleteVolatileTexts deletes all texts. It leaves the locks, which may be in use.
func (Store) DeleteVolatileTexts() (err error) {
	paths, _ := filepath.Glob(filepath.Join(Dir, "*")) // The pattern is valid.
	for _, path := range paths {
		if filepath.Ext(path) != ".lock" {
			err = errors.Join(err, os.Remove(path))
		}
	}
	return err
}

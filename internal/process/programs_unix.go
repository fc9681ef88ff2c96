//go:build !windows

package process

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/hnsgate/hnsgate/internal/answer"
)

// Processes returns the running programs.
func (m Table) Processes() (processes []Process, err error) {
	entries, err := os.ReadDir("/proc")
	for _, e := range entries {
		if pid, err := strconv.Atoi(e.Name()); err == nil {
			if args := CommandLine(pid); args != nil {
				processes = append(processes, Process{pid, strings.ToLower(filepath.Base(args[0]))})
			}
		}
	}
	return processes, err
}

// CommandLine returns a process's program and arguments, as far as they can be read.
func CommandLine(pid int) []string {
	line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
	if len(line) == 0 {
		return nil
	}
	return strings.Split(strings.TrimSuffix(string(line), "\x00"), "\x00")
}

// ServiceCommandLine is nil: only Windows services are known.
func ServiceCommandLine(string) []string { return nil }

// CanStart starts a program.
func (m Table) CanStart(ctx context.Context, path string) error {
	_, err := Run(ctx, m, 5*time.Second, Command{Path: path, Env: []string{"CNI_COMMAND=VERSION"}})
	if answer.IsSilence(err) { // it did start
		return nil
	}
	return err
}

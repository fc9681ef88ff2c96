// Package process starts programs, and lists those that run.
package process

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/hnsgate/hnsgate/internal/sys/text"
)

const (
	// MaxStdout is the most that a program may print. A CNI result is under 1 KiB.
	MaxStdout = 4 << 20
	// keptStderr is how much of the start of stderr is kept for a message.
	keptStderr = 4 << 10
	// lingerLimit is how long a child of the program may keep its pipes open after it has exited.
	lingerLimit = time.Second
)

// Command is a program to run.
type Command struct {
	Path   string
	Args   []string
	Env    []string // added to this process's
	Stdin  []byte
	Stderr io.Writer // if set, it gets stderr as that comes
}

// Output is what a program said.
type Output struct {
	Stdout   []byte
	Stderr   []byte // only its start
	ExitCode int
	Flooded  bool // it printed over MaxStdout, and was ended
}

// Start starts a program.
//
// A runtime that cancels a call kills only this process, and then waits for its
// pipes to close. So the program gets pipes of its own, and dies with this process.
// libcni's invoke package does not see to the second, and hides the exit code.
func (Table) Start(ctx context.Context, c Command) (wait func() Output, err error) {
	ctx, kill := context.WithCancel(ctx)
	stdout, stderr := &head{limit: MaxStdout, onFull: kill}, &head{limit: keptStderr, onFull: func() {}}
	cmd := exec.CommandContext(ctx, c.Path, c.Args...)
	cmd.Env = append(os.Environ(), c.Env...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(c.Stdin), stdout, stderr
	if c.Stderr != nil {
		cmd.Stderr = io.MultiWriter(stderr, c.Stderr)
	}
	cmd.WaitDelay = lingerLimit
	release := tether(cmd)
	if err := cmd.Start(); err != nil {
		release()
		kill()
		return nil, err
	}
	return func() Output {
		defer kill()
		err := cmd.Wait()
		release()
		code := cmd.ProcessState.ExitCode()
		if exit, ok := errors.AsType[*exec.ExitError](err); ok && !exit.Exited() { // a signal ended it
			_, _ = fmt.Fprintf(cmd.Stderr, "%s: %v", c.Path, err)
			code = 1
		}
		said := []byte(text.Start(string(stderr.data), keptStderr))
		return Output{Stdout: stdout.data, Stderr: said, ExitCode: code, Flooded: stdout.full}
	}, nil
}

// Run starts a program on m and waits for it, for limit at most.
func Run(ctx context.Context, m Starter, limit time.Duration, c Command) (Output, error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	wait, err := m.Start(ctx, c)
	if err != nil {
		return Output{}, err
	}
	out := wait()
	return out, ctx.Err()
}

// head keeps the start of what is written to it, and drops the rest.
type head struct {
	data   []byte
	limit  int
	full   bool
	onFull func()
}

func (h *head) Write(p []byte) (int, error) {
	room := h.limit - len(h.data)
	h.data = append(h.data, p[:min(room, len(p))]...)
	if len(p) > room {
		h.full = true
		h.onFull()
	}
	return len(p), nil
}

// Table is this machine's processes.
type Table struct{}

// Process is a running program.
type Process struct {
	PID     int
	Name    string    // in lower case, and without .exe
	Started time.Time `json:",omitzero"` // only on Windows
	// IsUnknown is for one that cannot be opened. It may be what its name says, or anybody's.
	IsUnknown bool `json:",omitzero"`
	// Args are its file and its arguments, and Dir is its current folder. They are empty if they cannot be read.
	// Where only the file's path cannot, its Name stands for that.
	Args []string `json:",omitzero"`
	Dir  string   `json:"-"`
}

// Starter starts programs. After an error the program has not run.
type Starter interface {
	Start(context.Context, Command) (wait func() Output, err error)
}

// Lister lists the programs of these names, as [IsOneOf] takes them. It leaves out all that are known not to run
// with an administrator's rights on the host, since anybody can give a program any name.
type Lister interface {
	Processes(names ...string) ([]Process, error)
}

// IsOneOf reports whether a program has one of the names. A * at the end of one stands for any rest.
func IsOneOf(program string, names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		start, hasRest := strings.CutSuffix(name, "*")
		return start != "" && (program == start || hasRest && strings.HasPrefix(program, start))
	})
}

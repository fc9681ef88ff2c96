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
	Path string
	Args []string
	// Env is added to this process's environment.
	Env   []string
	Stdin []byte
	// Stderr, if it is set, gets the program's stderr as that comes.
	Stderr io.Writer
}

// Output is what a program said.
type Output struct {
	Stdout []byte
	// Stderr has only the start of what the program wrote there.
	Stderr   []byte
	ExitCode int
	// Flooded is true if the program printed more than MaxStdout, and was ended for that.
	Flooded bool
}

// Starter starts programs.
type Starter interface {
	// Start returns a function that waits for the program's end. After an error the program has not run.
	Start(context.Context, Command) (wait func() Output, err error)
}

// Start implements [Starter].
//
// A runtime that cancels a call kills only this process, and then waits for its
// pipes to close. So the program gets pipes of its own, and dies with this process.
// libcni's invoke package would leave the program running, and hides the exit code.
func (Table) Start(ctx context.Context, c Command) (wait func() Output, err error) {
	ctx, kill := context.WithCancel(ctx)
	stdout := &head{limit: MaxStdout, onFull: kill}
	stderr := &head{limit: keptStderr, onFull: func() {}}
	cmd := exec.CommandContext(ctx, c.Path, c.Args...)
	cmd.Env = append(os.Environ(), c.Env...)
	cmd.Stdin = bytes.NewReader(c.Stdin)
	cmd.Stdout = stdout
	cmd.Stderr = stderr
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
		if exit, ok := errors.AsType[*exec.ExitError](err); ok && !exit.Exited() {
			// A signal ended it. The exit code tells of the failure even if this line is lost.
			_, _ = fmt.Fprintf(cmd.Stderr, "%s: %v", c.Path, err)
			code = 1
		}
		said := []byte(text.Start(string(stderr.data), keptStderr))
		return Output{Stdout: stdout.data, Stderr: said, ExitCode: code, Flooded: stdout.full}
	}, nil
}

// Run starts a program on m and waits for it, for limit at most. If the program had to be ended,
// Run returns what it had said by then together with the context's error.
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

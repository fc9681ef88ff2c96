package host

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"time"
)

// lingerLimit is how long a child of the program may keep its pipes open after it has exited.
const lingerLimit = time.Second

// Command is a program to run.
type Command struct {
	Path  string
	Env   []string // added to this process's
	Stdin []byte
}

// Output is what a program said.
type Output struct {
	Stdout, Stderr []byte
	ExitCode       int
}

// Start implements [Machine]. The same goroutine must call wait.
//
// A runtime that cancels a call kills only this process, and then waits for its
// pipes to close. So the program gets pipes of its own, and dies with this process.
// libcni's invoke package does not see to the second, and hides the exit code.
func (Local) Start(ctx context.Context, c Command) (wait func() Output, err error) {
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, c.Path)
	cmd.Env = append(os.Environ(), c.Env...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(c.Stdin), &stdout, &stderr
	cmd.WaitDelay = lingerLimit
	release := tether(cmd)
	if err := cmd.Start(); err != nil {
		release()
		return nil, err
	}
	return func() Output {
		err := cmd.Wait()
		release()
		out := Output{Stdout: stdout.Bytes(), Stderr: stderr.Bytes(), ExitCode: cmd.ProcessState.ExitCode()}
		if exit, ok := errors.AsType[*exec.ExitError](err); ok && !exit.Exited() {
			out.Stderr, out.ExitCode = append(out.Stderr, c.Path+": "+err.Error()...), 1 // a signal ended it
		}
		return out
	}, nil
}

// Package delegate finds and runs the real plugin.
//
// It does not use libcni's invoke package, which re-encodes results and so drops
// fields, lets the plugin outlive its caller, and links in OpenTelemetry.
package delegate

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"time"
)

// lingerLimit is how long a child of the plugin may keep its pipes open after it has exited.
const lingerLimit = time.Second

// Process is a running plugin.
type Process struct {
	cmd            *exec.Cmd
	stdout, stderr bytes.Buffer
	release        func()
}

// Output is all that a plugin said.
type Output struct {
	Stdout, Stderr []byte
	ExitCode       int
}

// Start starts the plugin with this process's environment and the given verb.
// After an error the plugin has not run.
//
// A runtime that cancels a call kills only this process, and then waits for its
// pipes to close. So the plugin gets pipes of its own, and dies with this process.
func Start(ctx context.Context, path, verb string, stdin []byte) (*Process, error) {
	p := &Process{cmd: exec.CommandContext(ctx, path)}
	p.cmd.Env = append(os.Environ(), "CNI_COMMAND="+verb)
	p.cmd.Stdin, p.cmd.Stdout, p.cmd.Stderr = bytes.NewReader(stdin), &p.stdout, &p.stderr
	p.cmd.WaitDelay = lingerLimit
	p.release = tether(p.cmd)
	if err := p.cmd.Start(); err != nil {
		p.release()
		return nil, err
	}
	return p, nil
}

// Wait waits for the plugin to exit. The goroutine that started it must make the call.
func (p *Process) Wait() Output {
	err := p.cmd.Wait()
	p.release()
	out := Output{Stdout: p.stdout.Bytes(), Stderr: p.stderr.Bytes(), ExitCode: p.cmd.ProcessState.ExitCode()}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && !exit.Exited() {
		out.Stderr, out.ExitCode = append(out.Stderr, p.cmd.Path+": "+err.Error()...), 1 // a signal ended it
	}
	return out
}

package agent

import (
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"
)

// Command is a program to run.
type Command struct {
	Args  []string // the first is the program
	Env   []string // added to the agent's
	Stdin string
	Dir   string // the current folder, if not the agent's
	// AsUser takes an administrator's rights from it.
	AsUser bool
}

// PluginCall is a call of a CNI plugin with no runtime in between.
func PluginCall(path, binDir, verb, config string) Command {
	return Command{Args: []string{path}, Stdin: config, Env: []string{
		"CNI_COMMAND=" + verb, "CNI_CONTAINERID=c1", "CNI_NETNS=none", "CNI_IFNAME=eth0", "CNI_PATH=" + binDir,
	}}
}

// Output is what a program has printed, and how it ended.
type Output struct {
	Stdout, Stderr string
	PID, ExitCode  int
	Began, Ended   time.Time
}

// Took is how long the program ran.
func (o Output) Took() time.Duration { return o.Ended.Sub(o.Began) }

// String is all that it printed.
func (o Output) String() string { return o.Stdout + o.Stderr }

type process struct {
	cmd          *exec.Cmd
	stdout       buffer
	stderr       buffer
	began, ended time.Time
	done         chan struct{}
}

type buffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

// Start starts a program and returns a number for it.
func (a *Agent) Start(c Command, id *int) error {
	p := &process{cmd: exec.Command(c.Args[0], c.Args[1:]...), done: make(chan struct{}), began: time.Now()}
	p.cmd.Env, p.cmd.Stdin = append(os.Environ(), c.Env...), strings.NewReader(c.Stdin)
	p.cmd.Dir = c.Dir
	p.cmd.Stdout, p.cmd.Stderr = &p.stdout, &p.stderr
	if c.AsUser {
		if err := dropRights(p.cmd); err != nil {
			return err
		}
	}
	if err := p.cmd.Start(); err != nil {
		return err
	}
	go func() {
		_ = p.cmd.Wait() // the exit code is checked
		p.ended = time.Now()
		close(p.done)
	}()
	a.mu.Lock()
	defer a.mu.Unlock()
	*id, a.processes = len(a.processes), append(a.processes, p)
	return nil
}

func (a *Agent) process(id int) *process {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.processes[id]
}

// Peek returns what the program has printed so far.
func (a *Agent) Peek(id int, out *Output) error {
	p := a.process(id)
	*out = Output{Stdout: p.stdout.String(), Stderr: p.stderr.String(), PID: p.cmd.Process.Pid, Began: p.began}
	return nil
}

// Wait waits for the program to end.
func (a *Agent) Wait(id int, out *Output) error {
	p := a.process(id)
	<-p.done
	err := a.Peek(id, out)
	out.ExitCode, out.Ended = p.cmd.ProcessState.ExitCode(), p.ended
	return err
}

// Kill ends the program, if it still runs, with no chance to clean up.
func (a *Agent) Kill(id int, out *Output) error {
	_ = a.process(id).cmd.Process.Kill()
	return a.Wait(id, out)
}

// Package cli has the operator's commands: flags in, text out.
package cli

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"os"
	"runtime"
	buildinfo "runtime/debug"

	"github.com/hnsgate/hnsgate/internal/host"
	"github.com/hnsgate/hnsgate/internal/ops/containerd"
	"github.com/hnsgate/hnsgate/internal/ops/doctor/saved"
	"github.com/hnsgate/hnsgate/internal/ops/doctor/survey"
	"github.com/hnsgate/hnsgate/internal/ops/install"
	"github.com/hnsgate/hnsgate/internal/profile"
	"github.com/hnsgate/hnsgate/internal/sys/debug"
	"github.com/hnsgate/hnsgate/internal/sys/services"
	"github.com/hnsgate/hnsgate/internal/sys/text"
)

// version is stamped by the Makefile.
var version string

// programVersion returns the stamped version, or else the one that go install has recorded.
func programVersion() string {
	if version != "" {
		return version
	}
	info, ok := buildinfo.ReadBuildInfo()
	if !ok || info.Main.Version == "" || info.Main.Version == "(devel)" {
		return "devel"
	}
	return info.Main.Version
}

const (
	exitOK      = 0
	exitProblem = 1
	exitUsage   = 2
)

const overview = `%[1]s %[2]s holds a pod's CNI ADD until the node's pod network is ready.

usage: %[1]s COMMAND [flags]

  doctor     say whether the node is ready and its pods have a network, and if not, why
  wait       wait until the node, a network or an address is ready
  install    store the settings, and write a CNI config that runs the wrapper before the node's own plugin
  uninstall  remove the settings, that config and the wrapper
  version    print the version
  help       print this; help COMMAND lists a command's flags

With CNI_COMMAND set it is a CNI plugin.
Exit codes: 0 fine, 1 not ready or a problem found, 2 bad usage.
`

// errReported fails a command whose output has already said why.
var errReported = errors.New("reported")

// usageError is a mistake on the command line.
type usageError struct{ error }

// Main runs the command in the arguments, and returns the exit code.
func Main(machine host.Local, p profile.Profile) int {
	debug.To(func(line string) {
		_, _ = fmt.Fprintln(os.Stderr, "debug:", text.Printable(line)) // There is nowhere else to report a failure.
	})
	c := command{
		machine:    machine,
		service:    services.Own,
		profile:    p,
		stdin:      os.Stdin,
		stdout:     os.Stdout,
		stderr:     os.Stderr,
		onTerminal: onTerminal(),
	}
	code := c.run(context.Background(), os.Args[1:])
	flush(os.Stderr, os.Stdout)
	return code
}

type machine interface {
	survey.Machine
	saved.Machine
	DeleteVolatileTexts() error
	OpenSelf() (*io.SectionReader, error)
}

// command is one run of an operator's command.
type command struct {
	machine        machine
	service        services.Controller
	profile        profile.Profile
	stdin          io.Reader
	stdout, stderr io.Writer
	// onTerminal is set if stdout takes escape sequences.
	onTerminal bool

	flags *flag.FlagSet
	args  []string
	// given has the values of --conf-dir and --bin-dir.
	given containerd.Dirs
}

// run runs the command in args, and returns the exit code.
func (c *command) run(ctx context.Context, args []string) int {
	if len(args) == 0 {
		args = []string{"help"}
	}
	if len(args) == 2 && args[0] == "help" {
		args = []string{args[1], "--help"}
	}
	c.flags = flag.NewFlagSet(args[0], flag.ContinueOnError)
	c.args = args[1:]

	var err error
	switch args[0] {
	case "doctor":
		err = c.doctor(ctx)
	case "wait":
		err = c.wait(ctx)
	case "install":
		err = c.install(ctx)
	case "uninstall":
		err = c.uninstall(ctx)
	case install.ServiceCommand: // It is not for people, so help leaves it out.
		err = c.runAsService(ctx)
	case "version", "--version", "-version":
		c.printf("%s %s %s/%s\n", c.profile.Name, programVersion(), runtime.GOOS, runtime.GOARCH)
	case "help", "--help", "-help", "-h", "/?":
		c.printf(overview, c.profile.Name, programVersion())
	default:
		err = usageError{fmt.Errorf("unknown command %q", args[0])}
	}
	return c.exitCode(err)
}

// exitCode prints a command's error, and returns the exit code for it.
func (c *command) exitCode(err error) int {
	if err == nil || errors.Is(err, flag.ErrHelp) {
		return exitOK
	}
	if _, isUsage := errors.AsType[usageError](err); isUsage {
		c.complain(fmt.Errorf("%w (see %s help)", err, c.profile.Name))
		return exitUsage
	}
	if !errors.Is(err, errReported) {
		c.complain(err)
	}
	return exitProblem
}

func (c *command) printf(format string, args ...any) {
	_, _ = fmt.Fprintf(c.stdout, format, args...) // A closed stdout must not stop a change half-way.
}

// say prints one line, which may contain text from outside.
func (c *command) say(line string) { c.printf("%s\n", text.Printable(line)) }

func (c *command) complain(err error) {
	if errors.Is(err, fs.ErrPermission) {
		err = fmt.Errorf("%w: run as administrator", err)
	}
	// If stderr is closed, the exit code still tells.
	_, _ = fmt.Fprintf(c.stderr, "%s: %v\n", c.profile.Name, text.Printable(err.Error()))
}

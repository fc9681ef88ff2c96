// Package cli has the operator's commands: flags in, text out.
package cli

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	buildinfo "runtime/debug"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hnsgate/hnsgate/internal/host"
	"github.com/hnsgate/hnsgate/internal/netconf"
	"github.com/hnsgate/hnsgate/internal/ops/confdir"
	"github.com/hnsgate/hnsgate/internal/ops/containerd"
	"github.com/hnsgate/hnsgate/internal/ops/doctor/saved"
	"github.com/hnsgate/hnsgate/internal/ops/doctor/survey"
	"github.com/hnsgate/hnsgate/internal/ops/install"
	"github.com/hnsgate/hnsgate/internal/profile"
	"github.com/hnsgate/hnsgate/internal/sys/debug"
	"github.com/hnsgate/hnsgate/internal/sys/files"
	"github.com/hnsgate/hnsgate/internal/sys/services"
	"github.com/hnsgate/hnsgate/internal/sys/text"
)

// version is stamped by the Makefile.
var version string

// programVersion falls back on what go install records.
func programVersion() string {
	if info, ok := buildinfo.ReadBuildInfo(); ok && version == "" && info.Main.Version != "(devel)" {
		return cmp.Or(info.Main.Version, "devel")
	}
	return cmp.Or(version, "devel")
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

type usageError struct{ error }

// Main runs the command in the arguments, and returns the exit code.
func Main(machine host.Local, p profile.Profile) int {
	debug.To(func(line string) { _, _ = fmt.Fprintln(os.Stderr, "debug:", text.Printable(line)) })
	c := command{
		machine: machine, service: services.Own, profile: p,
		stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr, onTerminal: onTerminal(),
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
	onTerminal     bool // stdout takes escape sequences

	flags *flag.FlagSet
	args  []string
	given containerd.Dirs
}

func (c *command) run(ctx context.Context, args []string) int {
	if len(args) == 0 {
		args = []string{"help"}
	} else if len(args) == 2 && args[0] == "help" {
		args = []string{args[1], "--help"}
	}
	c.flags, c.args = flag.NewFlagSet(args[0], flag.ContinueOnError), args[1:]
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
	case install.ServiceCommand: // it is not for people, so help leaves it out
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

func (c *command) exitCode(err error) int {
	switch {
	case err == nil, errors.Is(err, flag.ErrHelp):
		return exitOK
	case errors.As(err, new(usageError)):
		c.complain(fmt.Errorf("%w (see %s help)", err, c.profile.Name))
		return exitUsage
	case !errors.Is(err, errReported):
		c.complain(err)
	}
	return exitProblem
}

func (c *command) printf(format string, args ...any) { _, _ = fmt.Fprintf(c.stdout, format, args...) }

// say prints one line, which may contain text from outside.
func (c *command) say(line string) { c.printf("%s\n", text.Printable(line)) }

func (c *command) complain(err error) {
	if errors.Is(err, fs.ErrPermission) {
		err = fmt.Errorf("%w: run as administrator", err)
	}
	_, _ = fmt.Fprintf(c.stderr, "%s: %v\n", c.profile.Name, text.Printable(err.Error()))
}

// parse adds the flags that all commands have, and reads the command line. paths are
// the values of the command's own flags that name files.
func (c *command) parse(paths ...*string) error {
	c.flags.StringVar(&c.given.Conf, "conf-dir", "", "the CNI config `folder` (default: as in the settings, or detected)")
	c.flags.StringVar(&c.given.Bin, "bin-dir", "", "the CNI plugin `folder` (default: as in the settings, or detected)")
	c.flags.SetOutput(io.Discard)
	err := c.flags.Parse(c.args)
	switch {
	case errors.Is(err, flag.ErrHelp):
		c.printf("usage: %s %s [flags]\n\n", c.profile.Name, c.flags.Name())
		c.flags.VisitAll(func(f *flag.Flag) {
			value, usage := flag.UnquoteUsage(f)
			c.printf("  --%-20s %s\n", f.Name+" "+value, usage)
		})
		return err
	case err != nil:
		return usageError{err}
	case c.flags.NArg() > 0:
		return usageError{fmt.Errorf("unexpected argument %q", c.flags.Arg(0))}
	}
	for _, path := range append(paths, &c.given.Conf, &c.given.Bin) {
		if *path != "" && *path != "-" && !os.IsPathSeparator((*path)[0]) {
			*path = files.Abs(*path)
		}
	}
	enterDriveOf(c.machine.SettingsDir()) // the system drive, on which the runtime starts as a service
	return nil
}

// detect finds the runtime. A folder comes from its flag, or else from the settings.
func (c *command) detect() containerd.Runtime {
	stored := install.ReadStored(c.machine)
	given := containerd.Dirs{
		Conf: cmp.Or(c.given.Conf, stored.Settings.ConfDir),
		Bin:  cmp.Or(c.given.Bin, stored.Settings.BinDir),
	}
	return stored.Record.Correct(c.detectWith(given), given)
}

// detectWith also moves this process to containerd's current drive. The records of pods,
// the leases, subnet.env and our own state all have paths without a drive letter.
func (c *command) detectWith(given containerd.Dirs) containerd.Runtime {
	processes, _ := c.machine.Processes(containerd.Programs...) // without them, services and files decide
	for _, p := range processes {
		if p.Name == "containerd" {
			enterDriveOf(p.Dir)
		}
	}
	return containerd.Detect(c.machine.Path("/"), processes, given, c.profile.Plugins)
}

func (c *command) find(r containerd.Runtime) confdir.Found {
	return confdir.Find(c.profile, r.Conf, r.BinDirs()...)
}

// isGiven reports whether the command line has one of these flags.
func (c *command) isGiven(names ...string) (found bool) {
	c.flags.Visit(func(f *flag.Flag) { found = found || slices.Contains(names, f.Name) })
	return found
}

// durationFlag adds a flag that takes what netconf.ParseDuration does, or days as in 7d.
func (c *command) durationFlag(d *time.Duration, name, usage string) {
	c.flags.Func(name, usage, func(v string) (err error) {
		if days, ok := strings.CutSuffix(v, "d"); ok {
			if n, err := strconv.ParseUint(days, 10, 16); err == nil {
				*d = time.Duration(n) * 24 * time.Hour
				return nil
			}
		}
		*d, err = netconf.ParseDuration(v)
		return err
	})
}

// enterDriveOf changes to the drive of path, if it names one.
func enterDriveOf(path string) {
	if drive := filepath.VolumeName(path); drive != "" {
		_ = os.Chdir(drive + `\`) // if that fails, paths are at least printed whole
	}
}

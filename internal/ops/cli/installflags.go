package cli

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/hnsgate/hnsgate/internal/ops/doctor"
	"github.com/hnsgate/hnsgate/internal/ops/install"
	"github.com/hnsgate/hnsgate/internal/sys/files"
)

// installFlags are those that install and the service share.
type installFlags struct {
	options install.Options

	repair              bool
	crictl, metricsFile string
	repairSkip          []string
}

// watcherFlags are kept in the service's command line. All other settings are kept in the config.
var watcherFlags = []string{"repair", "repair-skip", "crictl", "metrics-file"}

func (c *command) parseInstallFlags() (f *installFlags, err error) {
	f = new(installFlags)
	c.addGateFlags(&f.options)
	c.switchFlag("repair", "let the watcher restart pods that have lost their network", func(on bool) { f.repair = on })
	c.flags.Func("repair-skip", "never restart a pod with this `label`, as KEY or KEY=VALUE; it may be repeated",
		func(v string) error {
			if strings.HasPrefix(v, "=") || strings.ContainsAny(v, " ,") {
				return errors.New("it is not one label, such as app or app=db")
			} else if v != "" {
				f.repairSkip = append(f.repairSkip, v)
			}
			return nil
		})
	c.flags.StringVar(&f.crictl, "crictl", "",
		"the `path` of crictl, for --repair (default: beside the runtime, or on the PATH)")
	c.flags.StringVar(&f.metricsFile, "metrics-file", "", "let the watcher keep Prometheus metrics in this `file`")
	if err := c.parse(&f.crictl, &f.metricsFile); err != nil {
		return nil, err
	}
	if c.isGiven("observe") && c.isGiven("enforce") {
		return nil, usageError{errors.New("--observe and --enforce exclude each other")}
	}
	if err := cmp.Or(f.options.Check(), doctor.CheckSkip(f.options.Skip)); err != nil {
		return nil, usageError{err}
	}
	return f, nil
}

func (c *command) addGateFlags(o *install.Options) {
	c.switchFlag("observe", "log what would be held, and start every pod anyway: at once, or after --timeout",
		func(on bool) { o.Observe = &on })
	c.switchFlag("enforce", "hold pods while a check fails (default at the first install)",
		func(on bool) { o.Observe = new(!on) })
	textFlag := func(value **string, name, usage string) {
		c.flags.Func(name, usage, func(v string) error {
			*value = &v
			return nil
		})
	}
	textFlag(&o.Timeout, "timeout", "the longest `duration` that a pod waits (default: 20s; with --observe 0)")
	textFlag(&o.NodeIP, "node-ip", "the `IP` or CIDR that the bound adapter must have")
	textFlag(&o.Interface, "interface", "the `name` or * pattern of the bound adapter")
	c.flags.Func("skip", "skip these comma-separated `checks` and findings", func(v string) error {
		o.Skip = append(append([]string{}, o.Skip...), strings.Fields(strings.ReplaceAll(v, ",", " "))...)
		return nil
	})
}

// switchFlag adds a boolean flag, which an empty value turns off like any other.
func (c *command) switchFlag(name, usage string, set func(on bool)) {
	c.flags.BoolFunc(name, usage, func(v string) error {
		on, err := strconv.ParseBool(cmp.Or(v, "false"))
		set(on)
		return err
	})
}

// keepServiceFlags gives the watcher's flags and the folders, where they were left out, the service's values.
func (c *command) keepServiceFlags(serviceArgs []string) error {
	return c.flags.Parse(slices.DeleteFunc(slices.Clone(serviceArgs), func(arg string) bool {
		name, _, _ := strings.Cut(strings.TrimPrefix(arg, "--"), "=")
		isKept := slices.Contains(watcherFlags, name) || name == "conf-dir" || name == "bin-dir"
		return !isKept || c.isGiven(name)
	}))
}

// checkWatcherFlags is for the flags as a whole. namesRepairFlag is whether the operator has just given one for repair.
func (c *command) checkWatcherFlags(f *installFlags, namesRepairFlag bool) error {
	if namesRepairFlag && !f.repair {
		return usageError{errors.New("each of --repair-skip and --crictl needs --repair")}
	}
	if f.metricsFile != "" && files.SamePath(filepath.Dir(f.metricsFile), c.detect().Conf) {
		return usageError{errors.New("--metrics-file must be outside the CNI config folder, " +
			"where each write makes containerd reload")}
	}
	return nil
}

// serviceArgs returns the command line on which the service has these flags.
func (c *command) serviceArgs(f *installFlags) []string {
	args := []string{serviceCommand}
	if f.repair {
		args = append(args, "--repair")
	}
	for _, label := range f.repairSkip {
		args = append(args, "--repair-skip="+label)
	}
	for _, setting := range [][2]string{
		{"crictl", f.crictl}, {"metrics-file", f.metricsFile}, {"conf-dir", c.given.Conf}, {"bin-dir", c.given.Bin},
	} {
		if setting[1] != "" {
			args = append(args, "--"+setting[0]+"="+files.Abs(setting[1]))
		}
	}
	return args
}

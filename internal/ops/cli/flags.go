package cli

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hnsgate/hnsgate/internal/netconf"
	"github.com/hnsgate/hnsgate/internal/sys/files"
)

// parse adds the flags that all commands have, and reads the command line. paths are
// the values of the command's own flags that name files.
func (c *command) parse(paths ...*string) error {
	c.flags.StringVar(&c.given.Conf, "conf-dir", "", "the CNI config `folder` (default: as in the settings, or detected)")
	c.flags.StringVar(&c.given.Bin, "bin-dir", "", "the CNI plugin `folder` (default: as in the settings, or detected)")
	c.flags.SetOutput(io.Discard)
	err := c.flags.Parse(c.args)
	if errors.Is(err, flag.ErrHelp) {
		c.printUsage()
		return err
	}
	if err != nil {
		return usageError{err}
	}
	if c.flags.NArg() > 0 {
		return usageError{fmt.Errorf("unexpected argument %q", c.flags.Arg(0))}
	}

	// A relative path must be resolved before this process leaves its current folder.
	for _, path := range append(paths, &c.given.Conf, &c.given.Bin) {
		if isRelative(*path) {
			*path = files.Abs(*path)
		}
	}
	// The settings are on the system drive, which is also where the runtime starts as a service.
	enterDriveOf(c.machine.SettingsDir())
	return nil
}

// isRelative reports whether the value of a flag names a file, and does not start at the root of the runtime's drive.
func isRelative(path string) bool {
	return path != "" && path != "-" && !os.IsPathSeparator(path[0])
}

func (c *command) printUsage() {
	c.printf("usage: %s %s [flags]\n\n", c.profile.Name, c.flags.Name())
	c.flags.VisitAll(func(f *flag.Flag) {
		value, usage := flag.UnquoteUsage(f)
		c.printf("  --%-20s %s\n", f.Name+" "+value, usage)
	})
}

// isGiven reports whether the command line has one of these flags.
func (c *command) isGiven(names ...string) bool {
	found := false
	c.flags.Visit(func(f *flag.Flag) {
		if slices.Contains(names, f.Name) {
			found = true
		}
	})
	return found
}

// durationFlag adds a flag whose value is read by parseDuration.
func (c *command) durationFlag(d *time.Duration, name, usage string) {
	c.flags.Func(name, usage, func(value string) error {
		var err error
		*d, err = parseDuration(value)
		return err
	})
}

// parseDuration takes what [netconf.ParseDuration] does, and also days, as in 7d.
func parseDuration(value string) (time.Duration, error) {
	number, isDays := strings.CutSuffix(value, "d")
	days, err := strconv.ParseUint(number, 10, 16)
	if isDays && err == nil {
		return time.Duration(days) * 24 * time.Hour, nil
	}
	return netconf.ParseDuration(value)
}

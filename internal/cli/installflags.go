package cli

import (
	"errors"
	"path/filepath"
	"strings"

	"github.com/hnsgate/hnsgate/internal/install"
	"github.com/hnsgate/hnsgate/internal/sys/files"
)

// installFlags are those that install and the service share.
type installFlags struct {
	options             install.Options
	repair              bool
	crictl, metricsFile string
	repairSkip          []string
}

func (c *command) parseInstallFlags() (f installFlags, err error) {
	c.flags.BoolVar(&f.options.Observe, "observe", false,
		"log what would be held, and start every pod anyway: at once, or after --timeout if that is given")
	c.flags.StringVar(&f.options.Timeout, "timeout", "",
		"the longest `duration` that a pod waits (default: 20s; with --observe 0)")
	c.flags.StringVar(&f.options.NodeIP, "node-ip", "", "the `IP` or CIDR that the bound adapter must have")
	c.flags.StringVar(&f.options.Interface, "interface", "", "the `name` or * pattern of the bound adapter")
	c.flags.Func("skip", "skip these comma-separated `checks` and findings; --skip= clears the list "+
		"(default: as installed)", func(v string) error {
		f.options.Skip = append(append([]string{}, f.options.Skip...), strings.FieldsFunc(v, func(r rune) bool {
			return r == ',' || r == ' '
		})...)
		return nil
	})
	c.flags.BoolVar(&f.repair, "repair", false, "let the watcher restart pods that have lost their network")
	c.flags.Func("repair-skip", "never restart a pod with this `label`, as KEY or KEY=VALUE; it may be repeated",
		func(v string) error {
			if key, _, _ := strings.Cut(v, "="); key == "" || strings.ContainsAny(v, " ,") {
				return errors.New("it is not one label, such as app or app=db")
			}
			f.repairSkip = append(f.repairSkip, v)
			return nil
		})
	c.flags.StringVar(&f.crictl, "crictl", "",
		"the `path` of crictl, for --repair (default: beside the runtime, or on the PATH)")
	c.flags.StringVar(&f.metricsFile, "metrics-file", "", "let the watcher keep Prometheus metrics in this `file`")
	if err := c.parse(&f.crictl, &f.metricsFile); err != nil {
		return f, err
	}
	if err := f.options.Check(c.profile); err != nil {
		return f, usageError{err}
	}
	if (f.crictl != "" || f.repairSkip != nil) && !f.repair {
		return f, usageError{errors.New("each of --repair-skip and --crictl needs --repair")}
	}
	if f.metricsFile != "" && files.SamePath(filepath.Dir(f.metricsFile), c.detect().Conf) {
		return f, usageError{errors.New("--metrics-file must be outside the CNI config folder, " +
			"where each write makes containerd reload")}
	}
	return f, nil
}

// serviceArgs returns the command line on which the service has these flags.
func (c *command) serviceArgs(f installFlags) []string {
	args := append([]string{serviceCommand}, f.options.Args()...)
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

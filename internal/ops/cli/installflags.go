package cli

import (
	"cmp"
	"errors"
	"strconv"

	"github.com/hnsgate/hnsgate/internal/ops/doctor"
	"github.com/hnsgate/hnsgate/internal/ops/install"
	"github.com/hnsgate/hnsgate/internal/ops/watcher"
	"github.com/hnsgate/hnsgate/internal/sys/files"
)

func (c *command) parseInstallFlags() (install.Flags, error) {
	f := install.Flags{}
	for name, usage := range map[string]string{
		"observe": "log what would be held, and start every pod anyway: at once, or after --timeout",
		"enforce": "hold pods while a check fails (default at the first install)",
		"repair":  "let the watcher restart pods that have lost their network",
		"service": "run the watcher as a Windows service (default: unless another watcher is running)",
	} {
		c.flags.BoolFunc(name, usage, func(v string) error {
			on, err := strconv.ParseBool(cmp.Or(v, "false")) // an empty value clears it like any other
			f[name] = []string{strconv.FormatBool(on)}
			return err
		})
	}
	for name, usage := range map[string]string{
		"timeout":     "the longest `duration` that a pod waits (default: 20s; with --observe 0)",
		"node-ip":     "the `IP` or CIDR that the bound adapter must have",
		"interface":   "the `name` or * pattern of the bound adapter",
		"skip":        "skip these comma-separated `checks` and findings, and no others",
		"repair-skip": "never restart a pod with this `label`, as KEY or KEY=VALUE; it may be repeated",
	} {
		c.flags.Func(name, usage, func(v string) error {
			f[name] = append(f[name], v)
			return nil
		})
	}
	crictl := c.flags.String("crictl", "",
		"the `path` of crictl, for --repair (default: beside the runtime, or on the PATH)")
	metrics := c.flags.String("metrics-file", "", "let the watcher keep Prometheus metrics in this `file`")
	if err := c.parse(crictl, metrics); err != nil {
		return nil, err
	}
	for name, path := range map[string]string{
		"crictl": *crictl, "metrics-file": *metrics, "conf-dir": c.given.Conf, "bin-dir": c.given.Bin,
	} {
		if path != "" {
			f[name] = []string{files.Abs(path)}
		} else if c.isGiven(name) {
			f[name] = []string{""}
		}
	}
	_, err := install.Settings{}.With(f).Check()
	switch {
	case f["observe"] != nil && f["enforce"] != nil:
		err = errors.New("--observe and --enforce exclude each other")
	case f.IsOn("service") && c.service == nil:
		err = errors.New("--service is for Windows; run install --watch under your init system")
	}
	if err = cmp.Or(err, doctor.CheckSkip(f.Skipped())); err != nil {
		return nil, usageError{err}
	}
	return f, nil
}

// checkSettings is for the settings as the flags leave them.
func checkSettings(in *install.Installer, f install.Flags, willBeWatched bool) error {
	s, given := in.Settings, install.Settings{}.With(f)
	switch {
	case !s.Repair && !given.Repair && (given.Crictl != "" || len(given.RepairSkip) > 0):
		return errors.New("each of --repair-skip and --crictl needs --repair")
	case !willBeWatched && (given.Repair || given.MetricsFile != ""):
		return errors.New("--repair and --metrics-file need --watch or --service")
	case given.MetricsFile != "":
		return watcher.CheckMetricsFile(s.MetricsFile, in.Runtime)
	}
	return nil
}

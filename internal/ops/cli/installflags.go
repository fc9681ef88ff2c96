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

var errDryWatch = usageError{errors.New("--dry-run and --watch exclude each other")}

// parseFlags reads the command line of install.
func (i *installation) parseFlags() error {
	flags := i.flags
	flags.BoolVar(&i.dryRun, "dry-run", false, "print what would change, and change nothing")
	flags.BoolVar(&i.watch, "watch", false, "keep running as the watcher; with --service, print what that logs")
	flags.BoolVar(&i.isPod, "pod", false, "run as the chart's pod: leave a node that was switched off by hand")

	i.asked = install.Flags{}
	i.addSwitch("observe", "log what would be held, and start every pod anyway: at once, or after --timeout")
	i.addSwitch("enforce", "hold pods while a check fails (default at the first install)")
	i.addSwitch("repair", "let the watcher restart pods that have lost their network")
	i.addSwitch("service", "run the watcher as a Windows service (default: unless another watcher is running)")
	i.addText("timeout", "the longest `duration` that a pod waits (default: 20s; with --observe 0)")
	i.addText("node-ip", "the `IP` or CIDR that the bound adapter must have")
	i.addText("interface", "the `name` or * pattern of the bound adapter")
	i.addText("skip", "skip these comma-separated `checks` and findings, and no others")
	i.addText("repair-skip", "never restart a pod with this `label`, as KEY or KEY=VALUE; it may be repeated")
	crictl := flags.String("crictl", "",
		"the `path` of crictl, for --repair (default: beside the runtime, or on the PATH)")
	metrics := flags.String("metrics-file", "", "let the watcher keep Prometheus metrics in this `file`")
	if err := i.parse(crictl, metrics); err != nil {
		return err
	}
	i.notePath("crictl", *crictl)
	i.notePath("metrics-file", *metrics)
	i.notePath("conf-dir", i.given.Conf)
	i.notePath("bin-dir", i.given.Bin)

	if err := i.checkFlags(); err != nil {
		return usageError{err}
	}
	if i.dryRun && i.watch {
		return errDryWatch
	}
	return nil
}

// addSwitch adds a flag for a setting that is on or off. An empty value turns it off, as it clears any other setting.
func (i *installation) addSwitch(name, usage string) {
	i.flags.BoolFunc(name, usage, func(value string) error {
		isOn, err := strconv.ParseBool(cmp.Or(value, "false"))
		i.asked[name] = []string{strconv.FormatBool(isOn)}
		return err
	})
}

// addText adds a flag for a setting that takes a value. It keeps each value that it is given.
func (i *installation) addText(name, usage string) {
	i.flags.Func(name, usage, func(value string) error {
		i.asked[name] = append(i.asked[name], value)
		return nil
	})
}

// notePath makes the value of a flag a whole path, since the service has another current folder.
func (i *installation) notePath(name, path string) {
	switch {
	case path != "":
		i.asked[name] = []string{files.Abs(path)}
	case i.isGiven(name):
		i.asked[name] = []string{""}
	}
}

// checkFlags refuses flags that are wrong whatever the node has stored.
func (i *installation) checkFlags() error {
	if i.isGiven("observe") && i.isGiven("enforce") {
		return errors.New("--observe and --enforce exclude each other")
	}
	if i.asked.IsOn("service") && i.service == nil {
		return errors.New("--service is for Windows; run install --watch under your init system")
	}
	given := install.Settings{}.With(i.asked)
	if _, err := given.Check(); err != nil {
		return err
	}
	return doctor.CheckSkip(i.asked.Skipped())
}

// checkSettings refuses flags that would have no effect with the new settings, or that do not fit the node.
func (i *installation) checkSettings() error {
	s := i.in.Settings
	given := install.Settings{}.With(i.asked)
	configuresRepair := given.Crictl != "" || len(given.RepairSkip) > 0
	if configuresRepair && !s.Repair && !given.Repair {
		return errors.New("each of --repair-skip and --crictl needs --repair")
	}
	needsWatcher := given.Repair || given.MetricsFile != ""
	willBeWatched := i.watch || s.HasService() || i.hasOtherWatcher()
	if needsWatcher && !willBeWatched {
		return errors.New("--repair and --metrics-file need --watch or --service")
	}
	if given.MetricsFile != "" {
		return watcher.CheckMetricsFile(s.MetricsFile, i.in.Runtime)
	}
	return nil
}

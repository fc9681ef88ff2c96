// Package verbs is hnsgate as a CNI plugin.
package verbs

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/containernetworking/cni/pkg/skel"
	"github.com/containernetworking/cni/pkg/types"
	"github.com/containernetworking/cni/pkg/version"

	"github.com/hnsgate/hnsgate/internal/config"
	"github.com/hnsgate/hnsgate/internal/eventlog"
	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/internal/jsonobj"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// errRelayed stops skel after the real plugin has failed. Its own error is already on stdout.
var errRelayed = errors.New("the real plugin failed")

// Main serves the call in the environment and on stdin, and returns the exit code.
func Main(w config.Wrapper) int {
	runtime.GOMAXPROCS(1) // a call does one thing at a time, and idle threads spin at each wake-up
	c := call{verb: os.Getenv("CNI_COMMAND")}
	serve := func(verb func(context.Context) error) func(*skel.CmdArgs) error {
		return func(args *skel.CmdArgs) error { return c.serve(w, args, verb) }
	}
	err := skel.PluginMainFuncsWithError(skel.CNIFuncs{
		Add: serve(c.add), Del: serve(c.del), Check: serve(c.check), Status: serve(c.status), GC: serve(c.gc),
	}, version.All, "")
	if err != nil && c.exitCode == 0 {
		_ = err.Print()
		return 1
	}
	return c.exitCode
}

// call is the one call that a process serves.
type call struct {
	verb      string
	gate      gate.Gate
	badConfig bool // a fault in the readiness block, which only DEL gets past
	log       *eventlog.Log
	waitedOn  hnsready.Check // the last that failed
	exitCode  int            // the real plugin's
}

func (c *call) serve(w config.Wrapper, args *skel.CmdArgs, verb func(context.Context) error) error {
	conf, err := config.Parse(w, args.StdinData)
	c.gate = gate.Gate{Host: gate.Local(), Config: conf, BinDirs: filepath.SplitList(args.Path)}
	c.log = eventlog.New(conf.LogFile, slog.String("verb", c.verb), slog.String("pod", podName(args.Args)), slog.String("container", args.ContainerID))
	defer c.log.Close()
	if c.badConfig = err != nil; c.badConfig {
		if c.verb != "DEL" {
			c.log.Add(eventlog.Failed, "", err.Error(), 0)
			return types.NewError(types.ErrInvalidNetworkConfig, strings.Join(strings.Fields(err.Error()), " "), "")
		}
		c.log.Add(eventlog.Warning, "", err.Error(), 0)
	}
	return verb(context.Background())
}

func (c *call) add(ctx context.Context) error {
	var plugin *running
	start := func(r gate.Report) (err error) {
		plugin, err = c.start(ctx, r)
		return err
	}
	outcome := c.gate.Wait(ctx, gate.Hooks{Start: start, Progress: c.logProgress})
	end := eventlog.TimedOut
	switch {
	case outcome.Verdict().Ready():
		end = eventlog.Ready
	case outcome.GaveWay:
		end = eventlog.GaveWay
	case c.gate.Config.DelegateOnTimeout:
		if err := start(outcome.Report); err != nil {
			outcome.Report = gate.Report{Config: outcome.Config}.NotStarted(err)
		} else {
			end = eventlog.Delegated
		}
	}
	if v := outcome.Verdict(); !v.Ready() || outcome.Waited > 0 {
		c.log.Add(end, string(cmp.Or(v.Check, c.waitedOn)), v.Seen, outcome.Waited)
	}
	if end == eventlog.TimedOut || end == eventlog.GaveWay {
		return notReady(types.ErrTryAgainLater, outcome)
	}
	if c.gate.Config.GateOnly {
		return passOn(c.gate.Config)
	}
	return c.finish(plugin)
}

func (c *call) del(ctx context.Context) error {
	plugin, err := c.startUnchecked(ctx)
	// A bad block may not even name the real plugin, and must not stop the teardown.
	if err != nil && !c.badConfig {
		// containerd takes a DEL error with these words for success, and the pod's address would leak.
		return errors.New(strings.ReplaceAll(err.Error(), "not found", "missing"))
	}
	return c.finish(plugin)
}

func (c *call) gc(ctx context.Context) error {
	plugin, err := c.startUnchecked(ctx)
	if err != nil {
		return err
	}
	return c.finish(plugin)
}

func (c *call) check(ctx context.Context) error { return c.afterOneLook(ctx, types.ErrTryAgainLater) }

func (c *call) status(ctx context.Context) error {
	return c.afterOneLook(ctx, types.ErrPluginNotAvailable)
}

// afterOneLook lets onTimeout "delegate" through, as ADD does: a gate that only
// observes must not turn the node NotReady.
func (c *call) afterOneLook(ctx context.Context, code uint) error {
	report := c.gate.Survey(ctx)
	if report.Warning != "" {
		c.log.Add(eventlog.Warning, string(hnsready.CheckBoot), report.Warning, 0)
	}
	if report.Verdict().Ready() || c.gate.Config.DelegateOnTimeout {
		plugin, err := c.start(ctx, report)
		if err == nil {
			return c.finish(plugin)
		}
		report = report.NotStarted(err)
	}
	return notReady(code, gate.Outcome{Report: report})
}

func notReady(code uint, o gate.Outcome) error {
	msg, details := o.Message()
	return types.NewError(code, msg, details)
}

func (c *call) logProgress(r gate.Report, waited time.Duration) {
	if r.Warning != "" {
		c.log.Add(eventlog.Warning, string(hnsready.CheckBoot), r.Warning, waited)
	}
	if v := r.Verdict(); !v.Ready() && c.gate.Config.Timeout > 0 {
		c.waitedOn = v.Check
		c.log.Add(eventlog.Waiting, string(v.Check), v.Seen, waited)
	}
}

// passOn is the result of a gate-only ADD. libcni's PrintResult fails on an empty 0.2.0 result.
func passOn(conf config.Config) error {
	result := conf.Entry.Get("prevResult")
	if result == nil {
		result = jsonobj.Object{}.WithText("cniVersion", conf.CNIVersion()).Bytes()
	}
	_, err := os.Stdout.Write(result)
	return err
}

// podName takes namespace/name from CNI_ARGS.
func podName(cniArgs string) string {
	args := map[string]string{}
	for pair := range strings.SplitSeq(cniArgs, ";") {
		key, value, _ := strings.Cut(pair, "=")
		args[key] = value
	}
	return strings.Trim(args["K8S_POD_NAMESPACE"]+"/"+args["K8S_POD_NAME"], "/")
}

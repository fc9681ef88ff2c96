// Package cniplugin is hnsgate as a CNI plugin: the verbs, and running the real plugin.
package cniplugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/containernetworking/cni/pkg/skel"
	"github.com/containernetworking/cni/pkg/types"
	"github.com/containernetworking/cni/pkg/version"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/eventlog"
	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/internal/netconf"
	"github.com/hnsgate/hnsgate/internal/profile"
	"github.com/hnsgate/hnsgate/internal/sys/debug"
	"github.com/hnsgate/hnsgate/internal/sys/process"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// Machine is the node that a call runs on.
type Machine interface {
	gate.Machine
	process.Starter
}

// Request is what the runtime asks for.
type Request struct {
	Machine        Machine
	Profile        profile.Profile
	Verb           string
	Args           *skel.CmdArgs
	Stdout, Stderr io.Writer
}

// PluginExit is the exit code of a real plugin that failed. Its own error has been passed on.
type PluginExit int

func (e PluginExit) Error() string { return fmt.Sprintf("the real plugin exited with code %d", int(e)) }

// Main serves the call in the environment and on stdin, and returns the exit code.
func Main(m Machine, p profile.Profile) int {
	verb := os.Getenv("CNI_COMMAND")
	if verb != "VERSION" {
		if err := limitStdin(); err != nil {
			_ = err.Print()
			return 1
		}
	}
	var exit PluginExit
	serve := func(args *skel.CmdArgs) error {
		err := Request{m, p, verb, args, os.Stdout, os.Stderr}.Serve(context.Background())
		exit, _ = errors.AsType[PluginExit](err)
		return err
	}
	funcs := skel.CNIFuncs{Add: serve, Del: serve, Check: serve, Status: serve, GC: serve}
	err := skel.PluginMainFuncsWithError(funcs, version.All, "")
	if err != nil && exit == 0 {
		_ = err.Print()
		return 1
	}
	return int(exit)
}

// call is the work on a request, once its config has been read.
type call struct {
	Request
	own   profile.Entry // as the runtime passed it
	entry profile.Entry // after following the source
	log   *eventlog.Log
	began time.Time
}

// Serve answers the call.
func (c Request) Serve(ctx context.Context) error {
	began := time.Now()
	own, fault := c.Profile.Parse(c.Args.StdinData, filepath.SplitList(c.Args.Path))
	caller := eventlog.Caller{Verb: c.Verb, Pod: podName(c.Args.Args), Container: c.Args.ContainerID}
	caller.Boot, caller.Mode = c.Machine.Clock().BootedThen, own.Mode()
	log := eventlog.New(own.LogFile, caller)
	defer log.Close()
	debug.To(func(line string) { // a log of its own, since a query can outlast the call
		log := eventlog.New(own.LogFile, caller)
		log.Add(eventlog.Debug, hnsready.Verdict{Seen: line}, 0)
		log.Close()
	})
	if fault != nil {
		// A bad readiness block must not stop a teardown, nor any call while observing.
		if c.Verb != "DEL" && !own.DelegateOnTimeout {
			log.Add(eventlog.Failed, hnsready.Verdict{Seen: fault.Error()}, 0)
			return types.NewError(types.ErrInvalidNetworkConfig, strings.Join(strings.Fields(fault.Error()), " "), "")
		}
		log.Add(eventlog.Warning, hnsready.Verdict{Seen: fault.Error()}, 0)
	}

	verbs := call{c, own, own, log, began}
	switch c.Verb {
	case "ADD":
		return verbs.add(ctx)
	case "CHECK":
		return verbs.afterOneLook(ctx, types.ErrTryAgainLater)
	case "STATUS":
		return verbs.afterOneLook(ctx, types.ErrPluginNotAvailable)
	default: // DEL and GC
		return verbs.withoutLook(ctx, fault != nil)
	}
}

func podName(cniArgs string) string {
	args := struct {
		types.CommonArgs
		K8S_POD_NAMESPACE, K8S_POD_NAME types.UnmarshallableString //nolint:revive // LoadArgs goes by these names
	}{}
	_ = types.LoadArgs(cniArgs, &args) // it reads on past a key that it does not know
	return strings.Trim(string(args.K8S_POD_NAMESPACE+"/"+args.K8S_POD_NAME), "/")
}

// maxStdin leaves room for the largest config file, and as much again for what the runtime adds.
const maxStdin = 2 * netconf.MaxFileSize

// limitStdin reads stdin ahead of skel, which has no limit, and gives skel a pipe in its place.
func limitStdin() *types.Error {
	data, err := io.ReadAll(io.LimitReader(os.Stdin, maxStdin+1))
	if len(data) > maxStdin {
		return types.NewError(types.ErrInvalidNetworkConfig,
			fmt.Sprintf("the config on stdin is over the limit of %d MiB", maxStdin>>20), "")
	}
	r, w, pipeErr := os.Pipe()
	err = cmp.Or(err, pipeErr)
	if err != nil {
		return types.NewError(types.ErrIOFailure, "reading stdin: "+err.Error(), "")
	}
	os.Stdin = r
	go func() {
		_, _ = w.Write(data) // skel reports a config that is cut off
		_ = w.Close()
	}()
	return nil
}

// look reads the source, runs the checks, and remembers what later looks need.
func (c *call) look(ctx context.Context, limits gate.Limits) (look gate.Look) {
	c.entry, look = c.own.Look(ctx, c.Machine, limits)
	ctx, cancel := context.WithTimeout(ctx, limits.ForRead())
	defer cancel()
	gate.Record(ctx, c.Machine, look)
	return look
}

// withoutWaiting returns the limits for a verb other than ADD, whose plugins get time to name their versions.
func withoutWaiting() gate.Limits { return gate.Limits{PerRead: 5 * time.Second} }

// afterOneLook serves CHECK and STATUS. Neither a timeout nor a gate that only observes may turn the node NotReady.
func (c *call) afterOneLook(ctx context.Context, code uint) error {
	look := c.look(ctx, gate.Limits{Deadline: time.Now().Add(gate.Grace), PastFailures: true})
	o := gate.Outcome{Decision: gate.Decide(look, gate.Progress{}), Look: look}
	if !o.Cause.Failed() || c.own.DelegateOnTimeout {
		plugin, err := c.start(ctx, look, withoutWaiting())
		if err == nil || answer.IsSilence(err) {
			return c.relay(plugin)
		}
		o.Cause = gate.NotStarted(err)
	}
	return c.notReady(code, o)
}

// withoutLook serves DEL and GC. If the source cannot be read, the entry's own copy serves.
func (c *call) withoutLook(ctx context.Context, badSettings bool) error {
	c.entry, _ = c.own.Follow(ctx, 2*gate.Grace)
	plugin, err := c.start(ctx, gate.Look{}, withoutWaiting())
	if err == nil {
		return c.relay(plugin)
	}
	failure := gate.NotStarted(err)
	c.log.Add(eventlog.Failed, failure, 0)
	if badSettings {
		return nil // they may not even name the real plugin
	}
	// containerd takes a DEL error with these words for success, and the pod's address would leak.
	return errors.New(strings.ReplaceAll(failure.Seen, "not found", "missing"))
}

func (c *call) notReady(code uint, o gate.Outcome) error {
	var hint string
	if c.own.IsBare() {
		hint = "; if the list has its own " + c.own.Plugin + ` entry, put this one first and give it ` +
			`"readiness": {"gateOnly": true}`
	}
	msg, details := o.Message(c.Machine, hint)
	return types.NewError(code, msg, details)
}

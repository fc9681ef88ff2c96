// Package cniplugin is hnsgate as a CNI plugin: the verbs, and running the real plugin.
package cniplugin

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"time"

	"github.com/containernetworking/cni/pkg/skel"
	"github.com/containernetworking/cni/pkg/types"

	"github.com/hnsgate/hnsgate/internal/eventlog"
	"github.com/hnsgate/hnsgate/internal/gate"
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

// Error names the exit code.
func (e PluginExit) Error() string { return fmt.Sprintf("the real plugin exited with code %d", int(e)) }

// call is the work on a request, once its config has been read.
type call struct {
	Request
	// own is the entry as the runtime passed it, which has hnsgate's settings.
	own profile.Entry
	// entry is what the real plugin is run with. It is own until the source has been read.
	entry profile.Entry
	log   *eventlog.Log
	began time.Time
	// findPlugin searches the disk, and may be slow.
	findPlugin func(name string, dirs []string) (string, error)
	// heldBy is the latest check that did not pass while an ADD waited.
	heldBy hnsready.Check
}

// Serve answers the call. If the real plugin has failed, the error is a [PluginExit].
func (r Request) Serve(ctx context.Context) error {
	began := time.Now()
	own, configErr := r.Profile.Parse(r.Args.StdinData, filepath.SplitList(r.Args.Path))
	log := r.openLog(own)
	defer log.Close()

	if configErr != nil {
		fault := hnsready.Verdict{Seen: configErr.Error()}
		// A bad readiness block must not stop a teardown, nor any call while observing.
		mustGoOn := r.Verb == "DEL" || own.DelegateOnTimeout
		if !mustGoOn {
			log.Add(eventlog.Failed, fault, 0)
			oneLine := strings.Join(strings.Fields(configErr.Error()), " ")
			return types.NewError(types.ErrInvalidNetworkConfig, oneLine, "")
		}
		log.Add(eventlog.Warning, fault, 0)
	}

	c := call{Request: r, own: own, entry: own, log: log, began: began, findPlugin: gate.FindPlugin}
	switch r.Verb {
	case "ADD":
		return c.add(ctx)
	case "CHECK":
		return c.checkOrStatus(ctx, types.ErrTryAgainLater)
	case "STATUS":
		return c.checkOrStatus(ctx, types.ErrPluginNotAvailable)
	default:
		return c.delOrGC(ctx, configErr)
	}
}

// openLog returns the call's log, and sends debug lines to the same file.
func (r Request) openLog(own profile.Entry) *eventlog.Log {
	caller := eventlog.Caller{
		Verb:      r.Verb,
		Pod:       podName(r.Args.Args),
		Container: r.Args.ContainerID,
		Mode:      own.Mode(),
		Boot:      r.Machine.Clock().BootedThen,
	}
	debug.To(func(line string) {
		// Each line opens the log anew, since a query can outlast the call.
		log := eventlog.New(own.LogFile, caller)
		log.Add(eventlog.Debug, hnsready.Verdict{Seen: line}, 0)
		log.Close()
	})
	return eventlog.New(own.LogFile, caller)
}

// podName returns namespace/name from CNI_ARGS, or as much of it as is there.
func podName(cniArgs string) string {
	var args struct {
		types.CommonArgs
		K8S_POD_NAMESPACE, K8S_POD_NAME types.UnmarshallableString //nolint:revive // LoadArgs goes by these names.
	}
	_ = types.LoadArgs(cniArgs, &args) // It complains of keys that it does not know, but reads the others.
	return strings.Trim(string(args.K8S_POD_NAMESPACE+"/"+args.K8S_POD_NAME), "/")
}

// look reads the source into c.entry, runs the checks, and remembers what later looks need.
func (c *call) look(ctx context.Context, limits gate.Limits) gate.Look {
	entry, look := c.own.Look(ctx, c.Machine, limits)
	c.entry = entry

	ctx, cancel := context.WithTimeout(ctx, limits.ForRead())
	defer cancel()
	gate.Record(ctx, c.Machine, look)
	return look
}

// notReady returns the error that tells the runtime, and so the pod's event, why the node is not ready.
func (c *call) notReady(code uint, o gate.Outcome) error {
	var hint string
	if c.own.IsBare() {
		hint = "; if the list has its own " + c.own.Plugin + ` entry, put this one first and give it ` +
			`"readiness": {"gateOnly": true}`
	}
	msg, details := o.Message(c.Machine, hint)
	return types.NewError(code, msg, details)
}

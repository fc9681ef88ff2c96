package cniplugin

import (
	"context"
	"path/filepath"
	"time"

	"github.com/containernetworking/cni/pkg/types"

	"github.com/hnsgate/hnsgate/internal/eventlog"
	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/internal/hns"
	"github.com/hnsgate/hnsgate/internal/netconf/jsonobj"
	"github.com/hnsgate/hnsgate/internal/sys/text"
)

// add serves ADD. Like every call, it writes nothing but the log and the notes of this boot.
func (c *call) add(ctx context.Context) error {
	look, plugin, err := c.waitAndStart(ctx)
	if err != nil {
		return err
	}
	if plugin == nil { // the entry is only a gate
		return c.printPrevResult()
	}
	result, err := c.finish(plugin)
	c.noteOutcome(err)

	after := c.limitsAfterPlugin()
	if err == nil {
		err = c.confirm(ctx, look, after)
	}
	gate.RecordAfterPlugin(ctx, c.Machine, look, after)
	if err != nil {
		return err
	}
	_, err = c.Stdout.Write(result)
	return err
}

// waitAndStart reads the source and looks at the node until that is ready, and then starts the real plugin.
func (c *call) waitAndStart(ctx context.Context) (_ gate.Look, plugin *realPlugin, _ error) {
	var failing gate.Check // the latest that did not pass
	note := func(look gate.Look) {
		v := look.Verdict()
		if v.Failed() && v.Check != failing && c.own.Timeout > 0 {
			c.log.AddSeen(eventlog.Waiting, v, look.Reading, time.Since(c.began))
		}
		if !v.Ready() {
			failing = v.Check
		}
	}
	waiter := gate.Waiter{Began: c.began, Timeout: c.own.Timeout, Lock: c.Machine}
	if c.own.Source != "" {
		waiter.ConfDir = filepath.Dir(c.own.Source)
	}
	waiter.Look = func(ctx context.Context, limits gate.Limits) gate.Look {
		look := c.look(ctx, limits)
		note(look)
		return look
	}
	waiter.Start = func(look gate.Look, limits gate.Limits) (err error) {
		if plugin, err = c.start(ctx, look, limits); err != nil { // as while its installer replaces it
			note(look.NotStarted(err))
		}
		return err
	}
	o := waiter.Wait(ctx)

	startsAnyway := c.own.DelegateOnTimeout || o.IsOnlySlow && !o.EndedForReload
	if !o.Ready() && startsAnyway {
		var err error
		if plugin, err = c.start(ctx, o.Look, o.Limits); err != nil {
			o.Look, startsAnyway = o.NotStarted(err), false
		}
	}
	switch {
	case o.Ready():
		if failing != "" {
			c.log.AddSeen(eventlog.Ready, gate.Verdict{Check: failing}, o.Reading, o.Waited)
		}
	case startsAnyway:
		c.log.AddSeen(eventlog.Delegated, o.Verdict(), o.Reading, o.Waited)
	case o.EndedForReload:
		c.log.AddSeen(eventlog.EndedForReload, o.Verdict(), o.Reading, o.Waited)
		return o.Look, nil, c.notReady(types.ErrTryAgainLater, o)
	default:
		c.log.AddSeen(eventlog.TimedOut, o.Verdict(), o.Reading, o.Waited)
		return o.Look, nil, c.notReady(types.ErrTryAgainLater, o)
	}
	c.logWarnings(o.Look)
	return o.Look, plugin, nil
}

// limitsAfterPlugin allow two seconds, or one to an ADD that only observes.
func (c *call) limitsAfterPlugin() gate.Limits {
	if c.own.DelegateOnTimeout && c.own.Timeout == 0 {
		return gate.Limits{Deadline: time.Now()}
	}
	return gate.Limits{Deadline: time.Now().Add(gate.Grace)}
}

// confirm fails the pod if its network was deleted while the real plugin ran. The runtime's DEL then cleans up.
func (c *call) confirm(ctx context.Context, look gate.Look, limits gate.Limits) error {
	ctx, cancel := context.WithTimeout(ctx, limits.ForRead())
	defer cancel()
	v := look.Confirm(ctx, c.Machine, hns.PodEndpointName(c.Args.ContainerID, c.own.Entry.Text("name")))
	switch {
	case !v.Failed():
		return nil
	case c.own.DelegateOnTimeout:
		c.log.Add(eventlog.Warning, v, 0)
		return nil
	}
	c.log.Add(eventlog.Failed, v, 0)
	const room = 500
	return types.NewError(types.ErrTryAgainLater, text.RetrySoon+": "+text.OneLine(v.String(), room), v.Remedy)
}

// noteOutcome logs the success that ends a run of failures. No other success is worth a line.
func (c *call) noteOutcome(failure error) {
	const name = "failing"
	if failure != nil {
		_ = c.Machine.SetVolatileText(name, "yes") // without it the next pod's record shows the success
	} else if c.Machine.VolatileText(name) != "" {
		_ = c.Machine.SetVolatileText(name, "")
		c.log.Add(eventlog.Succeeded, gate.Verdict{}, 0)
	}
}

// printPrevResult is the answer in gate-only mode. libcni's PrintResult fails on an empty 0.2.0 result.
func (c *call) printPrevResult() error {
	result := c.own.Entry.Get("prevResult")
	if result == nil {
		result = jsonobj.Object{}.WithText("cniVersion", c.own.CNIVersion()).Bytes()
	}
	_, err := c.Stdout.Write(result)
	return err
}

// logWarnings logs what a look has let through with a warning.
func (c *call) logWarnings(look gate.Look) {
	for _, v := range look.Verdicts {
		if v.Warns() && v.Check != gate.CheckSubnetFile { // that one would be logged for every pod
			c.log.Add(eventlog.Warning, v, time.Since(c.began))
		}
	}
}

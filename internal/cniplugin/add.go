package cniplugin

import (
	"cmp"
	"context"
	"path/filepath"
	"time"

	"github.com/containernetworking/cni/pkg/types"

	"github.com/hnsgate/hnsgate/internal/eventlog"
	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/internal/hns"
	"github.com/hnsgate/hnsgate/internal/netconf/jsonobj"
	"github.com/hnsgate/hnsgate/internal/sys/text"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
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
func (c *call) waitAndStart(ctx context.Context) (gate.Look, *realPlugin, error) {
	var failing hnsready.Check // the latest that did not pass
	note := func(v hnsready.Verdict, r gate.Reading) {
		if v.Failed() && v.Check != failing && c.own.Timeout > 0 {
			c.log.AddSeen(eventlog.Waiting, v, r, time.Since(c.began))
		}
		failing = cmp.Or(v.Check, failing)
	}
	waiter := gate.Waiter{Began: c.began, Timeout: c.own.Timeout, StartsAnyway: c.own.DelegateOnTimeout, Shares: true}
	if c.own.Source != "" {
		waiter.ConfDir = filepath.Dir(c.own.Source)
	}
	waiter.Look = func(ctx context.Context, limits gate.Limits) gate.Look {
		look := c.look(ctx, limits)
		note(look.Verdict(), look.Reading)
		return look
	}

	o := waiter.Wait(ctx)
	for o.Action == gate.Start {
		plugin, err := c.start(ctx, o.Look, o.Limits)
		if err == nil {
			c.logStart(o, failing)
			return o.Look, plugin, nil
		}
		note(gate.NotStarted(err), o.Look.Reading)
		o = waiter.Retry(ctx, o, gate.NotStarted(err))
	}
	outcome := eventlog.TimedOut
	if o.EndedForReload {
		outcome = eventlog.EndedForReload
	}
	c.log.AddSeen(outcome, o.Cause, o.Look.Reading, o.Waited)
	return o.Look, nil, c.notReady(types.ErrTryAgainLater, o)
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
		c.log.Add(eventlog.Succeeded, hnsready.Verdict{}, 0)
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

// logStart logs the end of a wait, and what was let through with a warning. failing last held the pod.
func (c *call) logStart(o gate.Outcome, failing hnsready.Check) {
	if !o.Cause.Ready() {
		c.log.AddSeen(eventlog.Delegated, o.Cause, o.Look.Reading, o.Waited)
	} else if failing != "" {
		c.log.AddSeen(eventlog.Ready, hnsready.Verdict{Check: failing}, o.Look.Reading, o.Waited)
	}
	for _, v := range o.Waived {
		c.log.Add(eventlog.Warning, v, time.Since(c.began))
	}
}

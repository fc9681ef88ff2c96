package cniplugin

import (
	"context"
	"time"

	"github.com/containernetworking/cni/pkg/types"

	"github.com/hnsgate/hnsgate/internal/eventlog"
	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/internal/netconf/jsonobj"
	"github.com/hnsgate/hnsgate/internal/sys/text"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// add serves ADD: reconcile the config, wait for the node, run the real plugin, and confirm.
func (c *call) add(ctx context.Context) error {
	startBy := gate.LimitsOfADD(c.subject.Config, c.began).Latest
	if err := c.reconcileConfig(ctx, startBy.Sub(c.began)/2); err != nil { // the look gets the other half
		return err
	}
	look, plugin, err := c.waitAndStart(ctx, startBy)
	if err != nil {
		return err
	}
	confirmLimit := gate.ConfirmLimit(look.Config, time.Since(c.began))
	c.record(ctx, look)
	if plugin == nil {
		return c.printPrevResult()
	}
	result, err := c.finish(plugin)
	c.noteOutcome(err)
	ctx, cancel := context.WithTimeout(ctx, confirmLimit)
	defer cancel()
	if err == nil {
		err = c.confirm(ctx, look)
	}
	c.subject.RecordAfterPlugin(ctx, look)
	if err != nil {
		return err
	}
	_, err = c.Stdout.Write(result)
	return err
}

// waitAndStart waits for the node, and then starts the real plugin. If that cannot
// be started, as while its installer replaces it, the wait goes on.
func (c *call) waitAndStart(ctx context.Context, startBy time.Time) (gate.Look, *realPlugin, error) {
	var waitedOn hnsready.Check
	waiter := gate.NewWaiter(c.subject, c.began)
	waiter.NotReady = func(look gate.Look, isNew bool) {
		ctx, cancel := context.WithDeadline(ctx, startBy)
		defer cancel()
		gate.Record(ctx, c.Machine, look.Reading)
		verdict := look.Verdict()
		waitedOn = verdict.Check
		if isNew && waiter.Timeout > 0 && verdict.Failed() {
			c.log.Add(eventlog.Waiting, verdict, time.Since(c.began))
		}
	}
	outcome := waiter.Wait(ctx)
	for c.mayGoOn(outcome) {
		if outcome.Waited > 0 && waiter.Timeout > 0 { // the source may have been written meanwhile
			if err := c.reconcileConfig(ctx, time.Until(startBy)); err != nil {
				return outcome.Look, nil, err
			}
		}
		plugin, err := c.start(ctx, outcome.Look)
		if err == nil {
			c.logGoingOn(outcome, waitedOn)
			return outcome.Look, plugin, nil
		}
		failed := outcome.NotStarted(err)
		if !outcome.Ready() { // there is no time for another try
			outcome.Verdicts = hnsready.Verdicts{failed.Of(gate.Plugin)}
			break
		}
		waiter.NotReady(failed, waitedOn != gate.Plugin)
		outcome = waiter.Resume(ctx, failed)
	}
	ending := eventlog.TimedOut
	if outcome.EndedForReload {
		ending = eventlog.EndedForReload
	}
	c.log.Add(ending, outcome.Verdict(), outcome.Waited)
	return outcome.Look, nil, c.notReady(types.ErrTryAgainLater, outcome)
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

// mayGoOn reports whether the pod goes on to the real plugin.
func (c *call) mayGoOn(o gate.Outcome) bool {
	timedOutOnSlowHNS := !o.EndedForReload && o.IsOnlySlow()
	return o.Ready() || c.subject.Config.DelegateOnTimeout || timedOutOnSlowHNS
}

func (c *call) logGoingOn(o gate.Outcome, waitedOn hnsready.Check) {
	if !o.Ready() {
		c.log.Add(eventlog.Delegated, o.Verdict(), o.Waited)
	} else if waitedOn != "" {
		c.log.Add(eventlog.Ready, hnsready.Verdict{Check: waitedOn}, o.Waited)
	}
}

// confirm fails the pod if its network was deleted while the real plugin ran. The runtime's DEL then cleans up.
func (c *call) confirm(ctx context.Context, look gate.Look) error {
	r := look.Confirm(ctx, c.Machine, c.Args.ContainerID)
	switch {
	case !r.Failed():
		return nil
	case c.subject.Config.DelegateOnTimeout:
		c.log.Add(eventlog.Warning, r, 0)
		return nil
	}
	c.log.Add(eventlog.Failed, r, 0)
	return tryAgain(r)
}

// tryAgain is for a failure that the next try will not meet.
func tryAgain(r hnsready.Verdict) error {
	const room = 500
	return types.NewError(types.ErrTryAgainLater, text.RetrySoon+": "+text.OneLine(r.String(), room), r.Remedy)
}

// printPrevResult is the answer in gate-only mode. libcni's PrintResult fails on an empty 0.2.0 result.
func (c *call) printPrevResult() error {
	result := c.subject.Config.Entry.Get("prevResult")
	if result == nil {
		result = jsonobj.Object{}.WithText("cniVersion", c.subject.Config.CNIVersion()).Bytes()
	}
	_, err := c.Stdout.Write(result)
	return err
}

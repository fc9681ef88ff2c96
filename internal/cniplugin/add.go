package cniplugin

import (
	"context"
	"path/filepath"
	"time"

	"github.com/containernetworking/cni/pkg/types"

	"github.com/hnsgate/hnsgate/internal/check"
	"github.com/hnsgate/hnsgate/internal/eventlog"
	"github.com/hnsgate/hnsgate/internal/host"
	"github.com/hnsgate/hnsgate/internal/jsonobj"
	"github.com/hnsgate/hnsgate/internal/text"
	"github.com/hnsgate/hnsgate/internal/wait"
)

func (c *call) add(ctx context.Context) error {
	if err := c.mend(ctx); err != nil {
		return err
	}
	outcome, plugin, err := c.waitAndStart(ctx)
	if err != nil {
		return err
	}
	c.record(ctx, outcome.Look)
	if plugin == nil {
		return c.printPrevResult()
	}
	result, err := c.finish(plugin)
	if err != nil {
		return err
	}
	if err := c.confirm(ctx, outcome.Look); err != nil {
		return err
	}
	_, err = c.Stdout.Write(result)
	return err
}

// confirm fails the pod if its network went while the real plugin ran. The runtime's DEL then cleans up.
func (c *call) confirm(ctx context.Context, look *check.Look) error {
	r := look.Confirm(ctx, host.Share(c.Machine)) // only an answer from now on serves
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
func tryAgain(r check.Result) error {
	const room = 500
	return types.NewError(types.ErrTryAgainLater, text.RetrySoon+": "+text.OneLine(r.String(), room), r.Remedy)
}

// waitAndStart waits for the node, and then starts the real plugin. If that cannot
// be started, as while its installer replaces it, the wait goes on.
func (c *call) waitAndStart(ctx context.Context) (outcome wait.Outcome, plugin *realPlugin, err error) {
	conf := c.subject.Config
	var waitedOn check.Result
	request := wait.Request{Look: c.subject.Look, Began: c.began, Timeout: conf.Timeout, NotReady: func(look *check.Look, isNew bool) {
		look.Record(ctx)
		if waitedOn = look.Verdict(); isNew && conf.Timeout > 0 && waitedOn.Failed() {
			c.log.Add(eventlog.Waiting, waitedOn, time.Since(c.began))
		}
	}}
	if conf.Source != "" {
		request.GiveWayIn = filepath.Dir(conf.Source)
	}
	for {
		outcome = wait.Until(ctx, request)
		if !c.mayGoOn(outcome) {
			break
		}
		if outcome.Waited > 0 && conf.Timeout > 0 { // the source may have been written meanwhile
			if err := c.mend(ctx); err != nil {
				return outcome, nil, err
			}
		}
		if plugin, err = c.start(ctx, outcome.Look); err == nil {
			if !outcome.Ready() {
				c.log.Add(eventlog.Delegated, outcome.Verdict(), outcome.Waited)
			} else if waitedOn.Check != "" {
				c.log.Add(eventlog.Ready, check.Result{Check: waitedOn.Check}, outcome.Waited)
			}
			return outcome, plugin, nil
		}
		if outcome.End != wait.Ready { // there is no time for another try
			outcome.Look = c.subject.LookWith(outcome.NotStarted(err).Result(check.Plugin))
			break
		}
		request.After = outcome.NotStarted(err)
		request.NotReady(request.After, waitedOn.Check != check.Plugin)
	}
	ending := eventlog.TimedOut
	if outcome.End == wait.GaveWay {
		ending = eventlog.GaveWay
	}
	c.log.Add(ending, outcome.Verdict(), outcome.Waited)
	return outcome, nil, notReady(types.ErrTryAgainLater, outcome)
}

// mayGoOn reports whether the pod goes on to the real plugin.
func (c *call) mayGoOn(o wait.Outcome) bool {
	return o.End == wait.Ready || c.subject.Config.DelegateOnTimeout || o.End == wait.Silent && o.OnlyHNSIsSilent()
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

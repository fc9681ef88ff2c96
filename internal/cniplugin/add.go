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

// add waits until the node is ready, runs the real plugin, confirms that the network is still there, and prints
// the result. It writes only the log, this boot's notes, the state file and, if needed, a clean copy of subnet.env.
func (c *call) add(ctx context.Context) error {
	look, plugin, err := c.waitAndStart(ctx)
	if err != nil {
		return err
	}
	if plugin == nil {
		// The entry is only a gate.
		return c.printPrevResult()
	}
	result, err := c.finish(plugin)
	c.noteOutcome(err)

	limits := c.limitsAfterPlugin()
	if err == nil {
		err = c.confirm(ctx, look, limits)
	}
	// Even a plugin that has failed may have made the network.
	gate.RecordAfterPlugin(ctx, c.Machine, look, limits)
	if err != nil {
		return err
	}
	_, err = c.Stdout.Write(result)
	return err
}

// waitAndStart holds the pod until the gate lets it through, and then starts the real plugin. It returns the last
// look, and the running plugin or nil for a gate-only entry. If the pod was not let through, the error says why.
func (c *call) waitAndStart(ctx context.Context) (gate.Look, *realPlugin, error) {
	waiter := gate.Waiter{Began: c.began, Timeout: c.own.Timeout, StartsAnyway: c.own.DelegateOnTimeout, Shares: true}
	if c.own.Source != "" {
		waiter.ConfDir = filepath.Dir(c.own.Source)
	}
	waiter.Look = func(ctx context.Context, limits gate.Limits) gate.Look {
		look := c.look(ctx, limits)
		c.logWaiting(look.Verdict(), look.Reading)
		return look
	}

	outcome := waiter.Wait(ctx)
	for outcome.Action == gate.Start {
		plugin, err := c.start(ctx, outcome.Look, outcome.Limits)
		if err == nil {
			c.logStart(outcome)
			return outcome.Look, plugin, nil
		}
		// The plugin has not run, so it is safe to try again. Its installer may be replacing it.
		cause := gate.NotStarted(err)
		c.logWaiting(cause, outcome.Look.Reading)
		outcome = waiter.Retry(ctx, outcome, cause)
	}
	c.logGiveUp(outcome)
	return outcome.Look, nil, c.notReady(types.ErrTryAgainLater, outcome)
}

// limitsAfterPlugin returns the limits for what follows the real plugin. With their grace
// they allow two seconds, or one to an ADD that only observes.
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
	endpoint := hns.PodEndpointName(c.Args.ContainerID, c.own.Entry.Text("name"))
	v := look.Confirm(ctx, c.Machine, endpoint)
	if !v.Failed() {
		return nil
	}
	if c.own.DelegateOnTimeout {
		c.log.Add(eventlog.Warning, v, 0)
		return nil
	}
	c.log.Add(eventlog.Failed, v, 0)
	const maxSeen = 500 // This leaves room for the remedy in the pod's event.
	return types.NewError(types.ErrTryAgainLater, text.RetrySoon+": "+text.OneLine(v.String(), maxSeen), v.Remedy)
}

// printPrevResult prints the answer of a gate-only entry: the previous result, or an empty one.
// It does not use libcni's PrintResult, which fails on an empty 0.2.0 result.
func (c *call) printPrevResult() error {
	result := c.own.Entry.Get("prevResult")
	if result == nil {
		result = jsonobj.Object{}.WithText("cniVersion", c.own.CNIVersion()).Bytes()
	}
	_, err := c.Stdout.Write(result)
	return err
}

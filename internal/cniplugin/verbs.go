package cniplugin

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/eventlog"
	"github.com/hnsgate/hnsgate/internal/gate"
)

// This file has the verbs that never wait. ADD is in add.go.

// withoutWaiting returns the limits with which these verbs find the real plugin and ask for its versions.
func withoutWaiting() gate.Limits { return gate.Limits{PerRead: versionTimeout} }

// checkOrStatus runs the checks once, and then the real plugin. code is the verb's code for a node that is not ready.
func (c *call) checkOrStatus(ctx context.Context, code uint) error {
	look := c.look(ctx, gate.Limits{Deadline: time.Now().Add(gate.Grace), PastFailures: true})
	outcome := gate.Outcome{Decision: gate.Decide(look, gate.Progress{}), Look: look}
	// Neither a timeout nor a gate that only observes may turn the node NotReady.
	if outcome.Cause.Failed() && !c.own.DelegateOnTimeout {
		return c.notReady(code, outcome)
	}

	plugin, err := c.start(ctx, look, withoutWaiting())
	if answer.IsSilence(err) {
		return nil
	}
	if err != nil {
		outcome.Cause = gate.NotStarted(err)
		return c.notReady(code, outcome)
	}
	return c.relay(plugin)
}

// delOrGC runs the real plugin at once. configErr is the fault of the readiness block, if it has one.
func (c *call) delOrGC(ctx context.Context, configErr error) error {
	// If the source cannot be read, Follow returns the entry's own copy, which must do.
	c.entry, _ = c.own.Follow(ctx, 2*gate.Grace)
	plugin, err := c.start(ctx, gate.Look{}, withoutWaiting())
	if err == nil {
		return c.relay(plugin)
	}

	failure := gate.NotStarted(err)
	c.log.Add(eventlog.Failed, failure, 0)
	if configErr != nil {
		return nil //nolint:nilerr // Bad settings may not even name the real plugin, and must not block a teardown.
	}
	// containerd takes a DEL error with the words "not found" for success, and the pod's address would leak.
	return errors.New(strings.ReplaceAll(failure.Seen, "not found", "missing"))
}

// relay passes on all that the real plugin says. With a nil plugin there is nothing to do.
func (c *call) relay(plugin *realPlugin) error {
	if plugin == nil {
		return nil
	}
	result, err := c.finish(plugin)
	if err != nil {
		return err
	}
	_, err = c.Stdout.Write(result)
	return err
}

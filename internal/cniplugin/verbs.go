package cniplugin

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/containernetworking/cni/pkg/types"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/eventlog"
	"github.com/hnsgate/hnsgate/internal/gate"
)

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

// afterOneLook serves CHECK and STATUS. Neither a timeout nor a gate that only observes
// may turn the node NotReady.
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
		hint = fmt.Sprintf(`; if the list has its own %s entry, put this one first and give it "readiness": `+
			`{"gateOnly": true}`, c.own.Plugin)
	}
	msg, details := o.Message(c.Machine, hint)
	return types.NewError(code, msg, details)
}

package cniplugin

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/containernetworking/cni/pkg/types"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/eventlog"
	"github.com/hnsgate/hnsgate/internal/gate"
)

// afterOneLook serves CHECK and STATUS. Neither a timeout nor a gate that only observes
// may turn the node NotReady.
func (c *call) afterOneLook(ctx context.Context, code uint) error {
	look := c.subject.Look(ctx, gate.Limits{Deadline: time.Now().Add(gate.LookLimit), PastFailures: true})
	c.record(ctx, look)
	if !look.Verdict().Failed() || c.subject.Config.DelegateOnTimeout {
		plugin, err := c.start(ctx, look)
		if err == nil || answer.IsSilence(err) {
			return c.relay(plugin)
		}
		look = look.NotStarted(err)
	}
	return c.notReady(code, gate.Outcome{Look: look})
}

// withoutLook serves DEL and GC. If the source cannot be read, the entry's own copy serves.
func (c *call) withoutLook(ctx context.Context, badSettings bool) error {
	subject, _ := c.subject.Follow(ctx, gate.LookLimit)
	look := gate.Look{Config: subject.Config, Reading: gate.Reading{Needs: subject.Needs}}
	plugin, err := c.start(ctx, look)
	if err == nil {
		return c.relay(plugin)
	}
	failure := look.NotStarted(err).Of(gate.Plugin)
	c.log.Add(eventlog.Failed, failure, 0)
	if badSettings {
		return nil // they may not even name the real plugin
	}
	// containerd takes a DEL error with these words for success, and the pod's address would leak.
	return errors.New(strings.ReplaceAll(failure.Seen, "not found", "missing"))
}

// record remembers a look that ends a call, and logs what it let through with a warning.
func (c *call) record(ctx context.Context, look gate.Look) {
	gate.Record(ctx, c.Machine, look.Reading)
	for _, r := range look.Verdicts {
		if r.Warns() && r.Check != gate.SubnetFile { // that one would be logged for every pod
			c.log.Add(eventlog.Warning, r, time.Since(c.began))
		}
	}
}

func (c *call) notReady(code uint, o gate.Outcome) error {
	msg, details := o.Message(c.Machine)
	return types.NewError(code, msg, details)
}

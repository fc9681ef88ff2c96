package cniplugin

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/containernetworking/cni/pkg/types"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/check"
	"github.com/hnsgate/hnsgate/internal/eventlog"
	"github.com/hnsgate/hnsgate/internal/wait"
)

// afterOneLook serves CHECK and STATUS. Neither silence nor a gate that only observes
// may turn the node NotReady.
func (c *call) afterOneLook(ctx context.Context, code uint) error {
	look := c.subject.Look(ctx, check.Limits{Deadline: time.Now().Add(check.LookLimit), PastFailures: true})
	c.record(ctx, look)
	if !look.Verdict().Failed() || c.subject.Config.DelegateOnTimeout {
		plugin, err := c.start(ctx, look)
		if err == nil || answer.IsSilence(err) {
			return c.relay(plugin)
		}
		look = look.NotStarted(err)
	}
	return notReady(code, wait.Outcome{Look: look})
}

// withoutLook serves DEL and GC. If the source cannot be read, the entry's own copy serves.
func (c *call) withoutLook(ctx context.Context, badSettings bool) error {
	limited, cancel := context.WithTimeout(ctx, check.LookLimit)
	defer cancel()
	subject, _ := c.subject.Follow(limited)
	look := &check.Look{Subject: subject}
	plugin, err := c.start(ctx, look)
	if err == nil {
		return c.relay(plugin)
	}
	failure := look.NotStarted(err).Verdict()
	if c.log.Add(eventlog.Failed, failure, 0); badSettings {
		return nil // they may not even name the real plugin
	}
	// containerd takes a DEL error with these words for success, and the pod's address would leak.
	return errors.New(strings.ReplaceAll(failure.Seen, "not found", "missing"))
}

// record remembers a look that ends a call, and logs what it let through with a warning.
func (c *call) record(ctx context.Context, look *check.Look) {
	look.Record(ctx)
	for _, r := range look.Results {
		if r.Status == check.Warns && look.Row(r).Reads == check.HNS {
			c.log.Add(eventlog.Warning, r, time.Since(c.began))
		}
	}
}

func notReady(code uint, o wait.Outcome) error {
	msg, details := o.Message()
	return types.NewError(code, msg, details)
}

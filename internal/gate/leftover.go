package gate

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/gate/boot"
)

// stateLimit bounds a read of the state or of the clean-up's evidence. If that hangs, it counts as unknown.
func (r *reader) stateLimit() time.Duration { return min(r.limits.ForRead()/2, Grace) }

func (r *reader) boot(ctx context.Context) {
	network, m, cleanup := r.PodNetwork(), r.subject.Boot, r.Cleanup
	if test := r.Needs.Leftover; test != nil {
		r.Network.Leftover.Ask(func() (none struct{}, _ error) { return none, test(ctx, network) })
		return
	}
	r.adapters(ctx)
	r.Boot = answer.From(answer.Within(ctx, r.stateLimit(), func() (boot.Facts, error) {
		return boot.Read(m, network, cleanup), nil
	}))
}

func notLeftover(r Reading) Verdict {
	leftOver := func(why string) string {
		return fmt.Sprintf("%s is left over from before this boot (%s)", r.title(), why)
	}
	facts, lookAt := r.Boot.Value, cmp.Or(r.Cleanup.LookAt, r.Needs.Agent.Name, "the network agent")
	remedy := "the agent's start-up may delete it, which cuts off every pod on it: " +
		"if that does not come, look at " + lookAt
	switch fault := r.Network.Leftover.Fault; {
	case fault.Has(answer.Silence):
		return unread("the check for a leftover", fault)
	case fault != nil:
		return Fail(Leftover, leftOver(fault.Text), remedy)
	case r.Boot.Fault != nil:
		return Warn(Unreadable, "leaving out the boot check: reading the state folder got no answer",
			"its disk is hung or overloaded")
	}
	why := facts.Leftover(r.PodNetwork().ID, r.Cleanup)
	seen := leftOver(why)
	switch {
	case why == "":
		return Pass("not a leftover")
	case r.Cleanup.IsUnderWay():
		seen = fmt.Sprintf("%s may still be deleted: %s", r.title(), why)
	}
	if facts.GraceLeft <= 0 {
		return Warn(Leftover, seen+"; the agent's start-up has not run, but pods are no longer held",
			"if it comes after all, it cuts off every pod on this network: look at "+lookAt)
	}
	if r.onlyLinkLocal().IsValid() { // that is why the start-up does not come, and the next checks say so
		return notChecked
	}
	until := facts.Clock.Now().Add(facts.GraceLeft).UTC().Format(time.TimeOnly)
	return Fail(Leftover, seen+"; pods are held for the agent's start-up, until "+until+" UTC at most", remedy)
}

package gate

import (
	"cmp"
	"fmt"
	"time"

	"github.com/hnsgate/hnsgate/internal/gate/boot"
	"github.com/hnsgate/hnsgate/internal/hns"
)

// remakeTimeout is how long the agent's start-up gets to make again what was lost. If it
// is running at all it needs less, even with the node's address away for 25 s.
const remakeTimeout = 45 * time.Second

// lost is the verdict on something that the real plugin may make: a network that is missing or of another
// type, or a missing host endpoint. It fails until it is clear that nothing else will, and then only warns.
func (r Reading) lost(reason Reason, seen, remedy string) Verdict {
	timeout := r.holdForLoss()
	switch {
	case r.Needs.MadeByADD && reason == Missing:
		return Warn(LeftToPlugin, seen+", so the real plugin is left to make it",
			"no action is needed: the first pod's ADD makes it")
	case !r.Needs.RemadeByADD || r.Pass.LostFor < timeout:
		return Fail(reason, seen, remedy)
	case r.KeepsWrongType():
		return Warn(LeftToPlugin, fmt.Sprintf("%s, and that has lasted for %s, so pods are no longer held", seen, timeout),
			"under BGP the real plugin attaches pods to it anyway: drain the node, delete the network "+
				"and restart "+r.Needs.Agent.Name)
	}
	remedy = "see what deleted it; pods that were on a deleted network are cut off"
	if !r.Pass.Passed {
		remedy = "the agent's start-up has not made it, or it was deleted since: look at " +
			cmp.Or(r.Cleanup.LookAt, r.Needs.Agent.Name)
	}
	seen += fmt.Sprintf(", and that has lasted for %s, so the real plugin is left to make it", timeout)
	return Warn(LeftToPlugin, seen, remedy)
}

// holdForLoss is long while the start-up may still come, or has only just cleaned up and is about to make the network.
func (r Reading) holdForLoss() time.Duration {
	c := r.Cleanup
	isOver := c.State == boot.Over
	if c.IsUnderWay() || isOver && c.Ago < remakeTimeout || !isOver && !r.Pass.Passed {
		return boot.MaxHold
	}
	return remakeTimeout
}

// KeepsWrongType reports whether the network has a type that the real plugin does not correct. Under BGP,
// Calico's replaces an overlay only if its subnet is wrong too. We cannot see that, so it still gets its chance.
func (r Reading) KeepsWrongType() bool {
	network := r.PodNetwork()
	return r.Needs.Type == hns.L2Bridge && network.Name != "" && !network.Is(hns.L2Bridge)
}

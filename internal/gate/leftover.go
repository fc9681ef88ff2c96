package gate

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/gate/boot"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// evidenceLimit bounds a read of the state folder or of the clean-up's evidence, and leaves time for HNS.
func (r *reader) evidenceLimit() time.Duration { return min(r.limits.ForRead()/2, 3*time.Second) }

// cleanup comes before HNS is asked, or the clean-up could end in between and vouch for a network that it deleted.
func (r *reader) cleanup(ctx context.Context) {
	m, needs := r.machine, r.Needs
	if needs.Cleanup != nil {
		c, err := answer.Within(ctx, r.evidenceLimit(), func() (boot.Cleanup, error) {
			return needs.Cleanup(m, needs.BinDirs), nil
		})
		r.CleanupIsSilent = answer.IsSilence(err)
		r.Cleanup = boot.WithNotes(m, needs.Network, c, r.CleanupIsSilent)
	}
}

func (r *reader) boot(ctx context.Context) {
	m, network := r.machine, r.PodNetwork()
	if !network.Is(r.Needs.Type) {
		return
	}
	r.adapters(ctx)
	if !r.CleanupIsSilent && !r.Boot.Asked {
		r.Boot = answer.From(answer.Within(ctx, r.evidenceLimit(), func() (boot.Facts, error) {
			return boot.Read(m, network), nil
		}))
	}
}

func notLeftover(r Reading) hnsready.Verdict {
	const slowNode = "the node is overloaded, or its disk hangs"
	why := r.Boot.Value.Leftover(r.PodNetwork().ID, r.Cleanup)
	remedy := "the agent's start-up may delete it, which cuts off every pod on it: " +
		"if that does not come, look at " + r.lookAt()
	switch {
	case !r.PodNetwork().Is(r.Needs.Type):
		return NotChecked
	case r.CleanupIsSilent:
		return noAnswer("looking for signs of the agent's start-up", slowNode)
	case !r.Boot.Known() && !r.Cleanup.IsUnderWay():
		return noAnswer("reading the state folder", slowNode)
	case why == "":
		return hnsready.Pass("not a leftover")
	case r.onlyLinkLocal().IsValid(): // that is why the start-up does not come, and the next checks say so
		return NotChecked
	case r.Cleanup.IsUnderWay():
		return hnsready.Fail(hnsready.Leftover, fmt.Sprintf("%s may still be deleted: %s", r.title(), why), remedy)
	}
	return hnsready.Fail(hnsready.Leftover,
		fmt.Sprintf("%s is left over from before this boot (%s)", r.title(), why), remedy)
}

func (r Reading) lookAt() string {
	return cmp.Or(r.Cleanup.LookAt, r.Needs.Agent.Name, "the network agent")
}

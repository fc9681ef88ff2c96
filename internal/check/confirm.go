package check

import (
	"context"
	"slices"

	"github.com/hnsgate/hnsgate/internal/files"
	"github.com/hnsgate/hnsgate/internal/host"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// Confirm is the one check that comes after the real plugin, and so is not in a look.
const Confirm = "confirm"

// Skippable returns the names that the skip setting takes.
func Skippable() []string { return append(Names(All), Confirm) }

// Confirm asks m whether the network that passed is still there. Calico's plugin
// exits with 0 even if it was deleted meanwhile. Only a clear no fails.
func (l *Look) Confirm(ctx context.Context, m host.Machine) Result {
	if !l.Ready() || l.Network.ID == "" || slices.Contains(l.Needs.Skip, Confirm) {
		return Result{}
	}
	ctx, cancel := context.WithTimeout(ctx, LookLimit)
	defer cancel()
	const remedy = "the pod would have had no network, so it is started again"
	if l.firstSubnetFileCame(ctx) {
		r := Fail(Mismatch, files.Abs(l.Needs.SubnetFile)+" was rewritten while the real plugin ran", "flannel may have read half of it, so the pod is started again")
		r.Check = Confirm
		return r
	}
	var r Result
	switch networks, err := m.Networks(ctx, l.Network.Name); {
	case err != nil:
		r = Unread("a query to HNS", err)
		r.Status = CannotTell
	case slices.ContainsFunc(networks, func(n hnsready.Network) bool { return n.ID == l.Network.ID }):
		r = Hold(l.networkTitle() + " is still there")
	case slices.ContainsFunc(networks, func(n hnsready.Network) bool { return n.Name == l.Network.Name }):
		r = Fail(Mismatch, l.networkTitle()+" was replaced while the real plugin ran", remedy)
	default:
		r = Fail(Missing, l.networkTitle()+" was deleted while the real plugin ran", remedy)
	}
	r.Check = Confirm
	return r
}

// firstSubnetFileCame reports whether the look passed on a subnet.env from before this
// boot, which flanneld has since rewritten in place. Later rewrites do not count: a
// flanneld that restarts in a loop would otherwise keep every pod from starting.
func (l *Look) firstSubnetFileCame(ctx context.Context) bool {
	if l.subnetFileTime.IsZero() {
		return false
	}
	now, _ := modTime(ctx, l.Needs.SubnetFile) // a time that cannot be read is of no boot
	clock := l.Machine.Clock()
	return clock.BeforeBoot(l.subnetFileTime) && !now.Equal(l.subnetFileTime) && clock.InThisBoot(now)
}

package gate

import (
	"context"
	"io/fs"
	"os"
	"slices"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/hns"
	"github.com/hnsgate/hnsgate/internal/sys/volatile"
)

// Confirm asks whether the network that passed is still there. Calico's plugin
// exits with 0 even if it was deleted meanwhile. Only a clear no fails.
func (l Look) Confirm(ctx context.Context, m Machine, podEndpoint string) Verdict {
	network := l.Reading.PodNetwork()
	if !l.Ready() || network.ID == "" || l.Reading.Needs.Skips(CheckConfirm) {
		return Verdict{}
	}
	v := firstSubnetFileCame(ctx, m.Clock(), l.Reading)
	if !v.Failed() {
		v = stillThere(ctx, m, network, podEndpoint)
	}
	return v.For(CheckConfirm)
}

// stillThere also lets a network be replaced under a pod that is on the new one. Calico's plugin does that itself.
func stillThere(ctx context.Context, m Host, passed hns.Network, podEndpoint string) Verdict {
	const remedy = "the pod would have had no network, so it is started again"
	title := "HNS network " + passed.Name
	networks, err := m.Networks(ctx, passed.Name)
	if err != nil || slices.ContainsFunc(networks, func(n hns.Network) bool { return n.ID == passed.ID }) {
		return Verdict{}
	}
	i := slices.IndexFunc(networks, func(n hns.Network) bool { return n.Name == passed.Name })
	if i < 0 {
		return Fail(Missing, title+" was deleted while the real plugin ran", remedy)
	}
	endpoints, err := m.EndpointsOn(ctx, networks[i].ID, podEndpoint)
	if err != nil || slices.ContainsFunc(endpoints, func(e hns.Endpoint) bool { return e.NetworkID == networks[i].ID }) {
		return Verdict{}
	}
	return Fail(Mismatch, title+" was replaced while the real plugin ran", remedy)
}

// firstSubnetFileCame fails if the look passed on a subnet.env from before this boot, which
// flanneld has since rewritten in place. Later rewrites do not count: a flanneld that
// restarts in a loop would otherwise keep every pod from starting.
func firstSubnetFileCame(ctx context.Context, clock volatile.Clock, r Reading) Verdict {
	if r.EnvWritten.IsZero() || !clock.BeforeBoot(r.EnvWritten) {
		return Verdict{}
	}
	info, err := answer.Bounded(ctx, func() (fs.FileInfo, error) { return os.Stat(r.SubnetFile.Path) })
	if err != nil || !clock.InThisBoot(info.ModTime()) {
		return Verdict{}
	}
	return Fail(Mismatch, r.SubnetFile.Path+" was rewritten while the real plugin ran",
		"flannel may have read half of it, so the pod is started again")
}

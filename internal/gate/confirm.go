package gate

import (
	"context"
	"io/fs"
	"os"
	"slices"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/hns"
	"github.com/hnsgate/hnsgate/internal/sys/volatile"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// Confirm asks, after the real plugin has run, whether the network that passed is still there. Calico's plugin
// exits with 0 even if it was deleted meanwhile. The verdict fails only on a clear no, and never on an error.
func (l Look) Confirm(ctx context.Context, m Machine, podEndpoint string) hnsready.Verdict {
	network := l.Reading.PodNetwork()
	if !l.Ready() || network.ID == "" || l.Reading.Needs.Skips(CheckConfirm) {
		return hnsready.Verdict{}
	}
	v := subnetFileHasStayed(ctx, m.Clock(), l.Reading)
	if !v.Failed() {
		v = networkHasStayed(ctx, m, network, podEndpoint)
	}
	v.Check = CheckConfirm
	return v
}

// networkHasStayed fails if the network that passed is gone. It may have
// been replaced if the pod is on the new one, because Calico's plugin does that itself.
func networkHasStayed(ctx context.Context, m Machine, passed hnsready.Network, podEndpoint string) hnsready.Verdict {
	const remedy = "the pod would have had no network, so it is started again"
	title := "HNS network " + passed.Name

	networks, err := m.Networks(ctx, passed.Name)
	if err != nil {
		return hnsready.Verdict{}
	}
	if slices.ContainsFunc(networks, func(n hnsready.Network) bool { return n.ID == passed.ID }) {
		return hnsready.Verdict{}
	}
	i := slices.IndexFunc(networks, func(n hnsready.Network) bool { return n.Name == passed.Name })
	if i < 0 {
		return hnsready.Fail(hnsready.Missing, title+" was deleted while the real plugin ran", remedy)
	}

	newID := networks[i].ID
	endpoints, err := m.EndpointsOn(ctx, newID, podEndpoint)
	if err != nil {
		return hnsready.Verdict{}
	}
	if slices.Contains(hns.NetworkIDs(endpoints), newID) {
		return hnsready.Verdict{}
	}
	return hnsready.Fail(hnsready.Mismatch, title+" was replaced while the real plugin ran", remedy)
}

// subnetFileHasStayed fails if the look passed on a subnet.env from before this boot, which
// flanneld has since rewritten in place. Later rewrites do not count: a flanneld that
// restarts in a loop would otherwise keep every pod from starting.
func subnetFileHasStayed(ctx context.Context, clock volatile.Clock, r Reading) hnsready.Verdict {
	if r.EnvWritten.IsZero() || !clock.BeforeBoot(r.EnvWritten) {
		return hnsready.Verdict{}
	}
	info, err := answer.Bounded(ctx, func() (fs.FileInfo, error) {
		return os.Stat(r.SubnetFile.Path)
	})
	if err != nil || !clock.InThisBoot(info.ModTime()) {
		return hnsready.Verdict{}
	}
	return hnsready.Fail(hnsready.Mismatch, r.SubnetFile.Path+" was rewritten while the real plugin ran",
		"flannel may have read half of it, so the pod is started again")
}

package gate

import (
	"context"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hnsgate/hnsgate/internal/cli/host/hosttest"
	"github.com/hnsgate/hnsgate/internal/hns"
	"github.com/hnsgate/hnsgate/internal/profile"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// twoAPIs is an HNS whose v1 and v2 can show different networks.
type twoAPIs struct {
	hns.API
	inV1, inV2 []hns.Network
	errOfV1    error
	v2Hangs    bool
	callsToV2  atomic.Int32
}

func (h *twoAPIs) NetworksV1(context.Context) ([]hns.Network, error) {
	return slices.Clone(h.inV1), h.errOfV1
}

func (h *twoAPIs) NetworksV2(ctx context.Context, _ string) ([]hns.Network, error) {
	h.callsToV2.Add(1)
	if h.v2Hangs {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	return slices.Clone(h.inV2), nil
}

// nodeWithAPIs is a node that reads its networks through the real client.
type nodeWithAPIs struct {
	*hosttest.Node
	client hns.Client
}

func (n nodeWithAPIs) Networks(ctx context.Context, name string) ([]hnsready.Network, error) {
	return hnsready.FromClient(n.client).Networks(ctx, name)
}

func (n nodeWithAPIs) QuickNetworks(ctx context.Context, name string) ([]hnsready.Network, error) {
	n.client.TrustV1 = true
	return n.Networks(ctx, name)
}

func overlay(managementIP netip.Addr) []hns.Network {
	subnets := []netip.Prefix{netip.MustParsePrefix("10.42.2.0/24")}
	return []hns.Network{{ID: "a", Name: "flannel.4096", Type: "Overlay", Subnets: subnets, ManagementIP: managementIP}}
}

func TestPodsThatArriveDuringStartUpAskV2OnlyInTheirTurn(t *testing.T) {
	for _, tc := range []struct {
		name     string
		networks []hns.Network
		check    hnsready.Check
	}{
		{"no network", nil, hnsready.CheckNetwork},
		{"no management IP", overlay(netip.Addr{}), hnsready.CheckManagementIP},
	} {
		t.Run(tc.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				api := &twoAPIs{inV1: tc.networks, inV2: tc.networks}
				n := nodeWithAPIs{hosttest.New(t), hns.Client{API: api}}
				var pods sync.WaitGroup
				for range 40 {
					w := requestOn(t, n, n.Node, profile.Flannel, "")
					pods.Go(func() {
						if o := w.Wait(t.Context()); o.Verdict().Check != tc.check {
							t.Errorf("got %v", o.Verdict())
						}
					})
				}
				synctest.Wait()
				if calls := api.callsToV2.Load(); calls != 0 {
					t.Errorf("the first looks asked v2 %d times", calls)
				}
				pods.Wait()
				if api.callsToV2.Load() == 0 {
					t.Error("pods failed although v2 was never asked")
				}
			})
		})
	}
}

func TestANetworkThatOnlyV2ShowsFailsNoPod(t *testing.T) {
	for _, tc := range []struct {
		name, readiness string
		errOfV1         error
		firstPodWaits   time.Duration
	}{
		{name: "with the default timeout", firstPodWaits: hnsready.Pause(0)},
		{name: "with time for only one look", readiness: `"timeout": 0`},
		{name: "where v1 gives an error", errOfV1: hns.ErrDown},
	} {
		t.Run(tc.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				api := &twoAPIs{inV2: overlay(netip.MustParseAddr(hosttest.IP)), errOfV1: tc.errOfV1}
				n := nodeWithAPIs{hosttest.New(t), hns.Client{API: api}}
				for pod, wait := range []time.Duration{tc.firstPodWaits, 0} {
					o := requestOn(t, n, n.Node, profile.Flannel, tc.readiness).Wait(t.Context())
					if !o.Ready() || o.Waited != wait {
						t.Errorf("pod %d: %v after %s", pod, o.Verdict(), o.Waited)
					}
					Record(t.Context(), n, o.Reading)
				}
			})
		})
	}
}

func TestOnceTheNetworkHasPassedV1AloneFailsNoPod(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		api := &twoAPIs{inV1: overlay(netip.MustParseAddr(hosttest.IP)), v2Hangs: true}
		n := nodeWithAPIs{hosttest.New(t), hns.Client{API: api}}
		first := requestOn(t, n, n.Node, profile.Flannel, "").Wait(t.Context())
		Record(t.Context(), n, first.Reading)

		api.inV1 = overlay(netip.Addr{})
		second := requestOn(t, n, n.Node, profile.Flannel, "").Wait(t.Context())
		if !first.Ready() || !second.IsOnlySlow() {
			t.Errorf("the first pod got %v, and the second %v", first.Verdict(), second.Verdict())
		}
	})
}

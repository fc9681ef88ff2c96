package hnsready

import (
	"context"
	"errors"
	"net/netip"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hnsgate/hnsgate/internal/hns"
)

var (
	ip     = netip.MustParseAddr
	prefix = netip.MustParsePrefix
)

type described struct {
	networks  []Network
	endpoints []hns.Endpoint
	adapters  []Adapter
	answer    func(context.Context) error
	reads     int

	endpointQueryHangs bool
}

func (d *described) Networks(ctx context.Context, _ string) ([]Network, error) {
	d.reads++
	var err error
	if d.answer != nil {
		err = d.answer(ctx)
	}
	return d.networks, err
}

func (d *described) EndpointNetworks(ctx context.Context, _, _ string) ([]string, error) {
	d.reads++
	if d.endpointQueryHangs {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	return hns.NetworkIDs(d.endpoints), nil
}

func (d *described) Adapters(context.Context) ([]Adapter, error) {
	d.reads++
	return d.adapters, nil
}

// ready puts a described host in the place of this machine.
func ready(t *testing.T) (*described, Want) {
	host := &described{
		networks:  []Network{{ID: "abc", Name: "Calico", Type: Overlay, Subnets: []netip.Prefix{prefix("10.42.2.0/24")}, ManagementIP: ip("192.0.2.10")}},
		endpoints: []hns.Endpoint{{Name: "Calico_ep", NetworkID: "ABC"}},
		adapters: []Adapter{
			{Name: "vEthernet (Ethernet) 2", Up: true, Addrs: []Address{{IP: ip("192.0.2.10")}, {IP: ip("192.0.2.11")}}},
			{Name: "vEthernet (nat)", Up: true, Addrs: []Address{{IP: ip("172.20.0.1")}}},
		},
	}
	original := thisMachine
	t.Cleanup(func() { thisMachine = original })
	thisMachine = host
	return host, Want{
		Network: "Calico", Type: Overlay, Subnet: prefix("10.42.2.1/24"),
		Interface: "Ethernet", NodeIP: prefix("192.0.2.10/32"), EndpointOn: []Type{Overlay},
	}
}

func TestLook(t *testing.T) {
	failing := func(err error) func(context.Context) error { return func(context.Context) error { return err } }
	for _, tc := range []struct {
		name   string
		change func(*described, *Want)
		want   string // in the verdict and its remedy
	}{
		{"ready", func(*described, *Want) {}, "ready"},
		{"HNS is down", func(d *described, _ *Want) { d.networks, d.answer = nil, failing(ErrDown) }, "hns: a query to HNS failed: the service is stopped"},
		{"access is denied", func(d *described, _ *Want) { d.answer = failing(ErrAccessDenied) }, "access denied; run as administrator"},
		{"hns is skipped", func(d *described, w *Want) { d.answer, w.Skip = failing(ErrDown), []Check{CheckHNS} }, "ready"},
		{"the name differs in case", func(d *described, _ *Want) { d.networks[0].Name = "calico" }, "network: HNS network Calico does not exist"},
		{"the wrong type", func(d *described, _ *Want) { d.networks[0].Type = L2Bridge }, "network: HNS network Calico is of type L2Bridge, not Overlay"},
		{"a NAT network", func(d *described, w *Want) { d.networks[0].Type, w.Type = "NAT", "" }, "is of type NAT, not Overlay or L2Bridge"},
		{"a type in lower case", func(d *described, w *Want) { d.networks[0].Type, w.Type, d.endpoints = "l2bridge", "", nil }, "ready"},
		{"L2Tunnel counts as L2Bridge", func(d *described, w *Want) { d.networks[0].Type, w.Type = "L2Tunnel", L2Bridge }, "ready"},
		{"two networks of one name", func(d *described, _ *Want) {
			d.networks = append([]Network{{Name: "Calico", Type: "NAT"}}, d.networks...)
		}, "ready"},
		{"a leftover", func(_ *described, w *Want) {
			w.Leftover = func(_ context.Context, n Network) error { return errors.New(n.ID) }
		}, "boot: HNS network Calico is left over from before this boot (abc)"},
		{"another subnet", func(_ *described, w *Want) { w.Subnet = prefix("10.42.7.1/24") }, "subnet: HNS network Calico has subnet 10.42.2.0/24, not 10.42.7.0/24"},
		{"subnet is skipped", func(_ *described, w *Want) { w.Subnet, w.Skip = prefix("10.42.7.1/24"), []Check{CheckSubnet} }, "ready"},
		{"no management IP", func(d *described, _ *Want) { d.networks[0].ManagementIP = netip.Addr{} }, "management-ip: HNS network Calico has no management IP"},
		{"a management IP of zeros", func(d *described, _ *Want) { d.networks[0].ManagementIP = ip("0.0.0.0") }, "has no management IP"},
		{"a link-local management IP", func(d *described, _ *Want) { d.networks[0].ManagementIP = ip("169.254.3.4") }, "management-ip: HNS network Calico has the link-local"},
		{"no adapter has the address", func(d *described, _ *Want) { d.adapters = d.adapters[1:] }, "interface: HNS network Calico has management IP 192.0.2.10 but no adapter has it"},
		{"the adapter is down", func(d *described, _ *Want) { d.adapters[0].Up = false }, "its adapter vEthernet (Ethernet) 2 is down"},
		{"a tentative address", func(d *described, _ *Want) { d.adapters[0].Addrs[0].Flaw = "tentative" }, "it is tentative on vEthernet (Ethernet) 2"},
		{"a disabled adapter has it too", func(d *described, _ *Want) {
			d.adapters = append([]Adapter{{Name: "Ethernet", Addrs: []Address{{IP: ip("192.0.2.10")}}}}, d.adapters...)
		}, "ready"},
		{"the wrong adapter", func(d *described, _ *Want) { d.adapters[0].Name = "vEthernet (Backup)" }, "interface: HNS network Calico is bound to vEthernet (Backup)"},
		{"a localized adapter name", func(d *described, w *Want) { d.adapters[0].Name, w.Interface = "vEthernet (以太网)", "" }, "ready"},
		{"the node IP is a second address", func(_ *described, w *Want) { w.NodeIP = prefix("192.0.2.11/32") }, "ready"},
		{"the node IP is a range", func(_ *described, w *Want) { w.NodeIP = prefix("192.0.2.0/24") }, "ready"},
		{"the node IP is on another adapter", func(_ *described, w *Want) { w.NodeIP = prefix("172.20.0.1/32") }, "the node IP is 172.20.0.1 but it is on vEthernet (nat)"},
		{"the node IP is a duplicate", func(d *described, w *Want) {
			w.NodeIP, d.adapters[0].Addrs[1].Flaw = prefix("192.0.2.11/32"), "duplicate"
		}, "node-ip: "},
		{"no host endpoint", func(d *described, _ *Want) { d.endpoints = nil }, "endpoint: HNS endpoint Calico_ep does not exist"},
		{"the host endpoint is on an old network", func(d *described, _ *Want) { d.endpoints[0].NetworkID = "old" }, "endpoint: HNS endpoint Calico_ep is on network old"},
		{"only an address is wanted", func(d *described, w *Want) { d.answer, *w = failing(ErrDown), Want{NodeIP: prefix("172.20.0.1/32")} }, "ready"},
		{"that address is absent", func(_ *described, w *Want) { *w = Want{NodeIP: prefix("192.0.2.99/32")} }, "node-ip: the node IP is 192.0.2.99 but no adapter has it"},
		{"management-ip is skipped", func(d *described, w *Want) {
			d.networks[0].ManagementIP, w.Skip, w.NodeIP = netip.Addr{}, []Check{CheckManagementIP}, prefix("192.0.2.99/32")
		}, "node-ip: the node IP is 192.0.2.99 but no adapter has it"},
		{"nothing is wanted", func(_ *described, w *Want) { *w = Want{} }, "neither a network nor an address is named"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			host, want := ready(t)
			tc.change(host, &want)
			v := Look(t.Context(), want)
			if got := v.String() + "; " + v.Remedy; !strings.Contains(got, tc.want) || v.Ready() != (tc.want == "ready") {
				t.Errorf("got %q, want %q", got, tc.want)
			}
		})
	}
}

func TestALookReadsEachThingOnceAndNoFurtherThanItMust(t *testing.T) {
	host, want := ready(t)
	Look(t.Context(), want)
	if host.reads != 3 {
		t.Errorf("ready: %d reads", host.reads)
	}
	host.reads, host.networks[0].ManagementIP = 0, netip.Addr{}
	Look(t.Context(), want)
	if host.reads != 1 {
		t.Errorf("not bound: %d reads", host.reads)
	}
}

func TestWait(t *testing.T) {
	const deadline, pause = 10 * time.Second, 50 * time.Millisecond
	hang := func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() }
	for _, tc := range []struct {
		name       string
		from       time.Duration // HNS is down until then
		then       func(context.Context) error
		want       string
		endsAround time.Duration
	}{
		{"comes up", 3 * time.Second, func(context.Context) error { return nil }, "ready", 3 * time.Second},
		{"stays down", time.Hour, nil, "stopped", deadline},
		{"hangs", 3 * time.Second, hang, "no answer", deadline},
		{"cut off by a deadline", deadline - 2*pause, hang, "stopped", deadline},
	} {
		t.Run(tc.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				began := time.Now()
				host, want := ready(t)
				host.answer = func(ctx context.Context) error {
					if time.Since(began) < tc.from {
						return ErrDown
					}
					return tc.then(ctx)
				}
				ctx, cancel := context.WithTimeout(t.Context(), deadline)
				defer cancel()
				v := Wait(ctx, want)
				if late := time.Since(began) - tc.endsAround; !strings.Contains(v.String(), tc.want) || late < 0 || late > pause {
					t.Errorf("%s: %v after %s", tc.name, v, time.Since(began))
				}
			})
		})
	}
}

func TestWaitDoesNotReturnAFailureThatHasPassedSince(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		host, want := ready(t)
		network := host.networks
		host.networks = nil
		host.endpointQueryHangs = true
		host.answer = func(context.Context) error {
			if time.Since(began) >= time.Second {
				host.networks = network
			}
			return nil
		}
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
		defer cancel()
		if v := Wait(ctx, want); v.Check != CheckEndpoint || !v.Silent() {
			t.Errorf("got %v, want no answer for the endpoint", v)
		}
	})
}

func TestWhichAPIDecidesAboutANetwork(t *testing.T) {
	type answers struct {
		networksV1, networksV2 []Network
		errV1, errV2           error
	}
	unbound := Network{ID: "1", Name: "n", Subnets: []netip.Prefix{netip.MustParsePrefix("10.42.2.0/24")}}
	bound := unbound
	bound.ManagementIP = netip.MustParseAddr("192.0.2.10")
	for _, tc := range []struct {
		name      string
		api       answers
		wantBound bool
		wantErr   error
	}{
		{"v1 shows it complete", answers{networksV1: []Network{bound}, errV2: context.DeadlineExceeded}, true, nil},
		{"only v2 shows it", answers{networksV2: []Network{bound}}, true, nil},
		{"only v2 shows its management IP", answers{networksV1: []Network{unbound}, networksV2: []Network{bound}}, true, nil},
		{"v1 fails", answers{errV1: ErrDown, networksV2: []Network{bound}}, true, nil},
		{"v2 fails", answers{networksV1: []Network{unbound}, errV2: ErrDown}, false, nil},
		{"v1 fails, and v2 lacks it", answers{errV1: ErrDown}, false, ErrUnconfirmed},
		{"v2 fails, and v1 lacks it", answers{errV2: ErrDown}, false, ErrUnconfirmed},
		{"both fail", answers{errV1: ErrDown, errV2: ErrDown}, false, ErrDown},
		{"v1 times out", answers{errV1: context.DeadlineExceeded, networksV2: []Network{bound}}, false, context.DeadlineExceeded},
		{"v2 times out", answers{networksV1: []Network{unbound}, errV2: context.DeadlineExceeded}, false, context.DeadlineExceeded},
	} {
		t.Run(tc.name, func(t *testing.T) {
			v1 := func(context.Context, string) ([]Network, error) { return tc.api.networksV1, tc.api.errV1 }
			v2 := func(context.Context, string) ([]Network, error) { return tc.api.networksV2, tc.api.errV2 }
			found, err := fromBothAPIs(t.Context(), "n", v1, v2)
			isBound := len(found) == 1 && found[0].ManagementIP.IsValid()
			if isBound != tc.wantBound || !errors.Is(err, tc.wantErr) {
				t.Errorf("got %v, %v", found, err)
			}
		})
	}
}

func TestWaitFailsAtOnceIfThereIsNothingToWaitFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ready(t)
		for _, want := range []Want{{}, {NodeIPIsHint: true}, {NodeIP: prefix("192.0.2.99/32"), NodeIPIsHint: true}} {
			began := time.Now()
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			if v := Wait(ctx, want); !v.Failed() || v.Reason != Invalid || time.Since(began) > 0 {
				t.Errorf("%+v: %v after %s", want, v, time.Since(began))
			}
			cancel()
		}
	})
}

func TestATimeoutIsUnknown(t *testing.T) {
	host, want := ready(t)
	host.answer = func(context.Context) error { return context.DeadlineExceeded }
	if v := Look(t.Context(), want); v.State != Unknown || v.Failed() || !v.Silent() || !errors.Is(v.Err, context.DeadlineExceeded) {
		t.Errorf("got %+v", v)
	}
}

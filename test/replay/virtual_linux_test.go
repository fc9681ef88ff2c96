package replay

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/containernetworking/cni/pkg/skel"

	"github.com/hnsgate/hnsgate/internal/cniplugin"
	"github.com/hnsgate/hnsgate/internal/host"
	"github.com/hnsgate/hnsgate/internal/host/hosttest"
	"github.com/hnsgate/hnsgate/internal/netconf"
	"github.com/hnsgate/hnsgate/internal/profile"
	"github.com/hnsgate/hnsgate/test/hnssim"
	"github.com/hnsgate/hnsgate/test/node"
)

// virtual is a node in virtual time, on which hnsgate's own wait loop and checks run.
type virtual struct {
	*world
	*hosttest.Node
	t *testing.T
}

// outside is the machine of a virtual node.
type outside struct{ v *virtual }

func (outside) setAddress(addressState) {} // the world's record is the adapter

func (o outside) writeMarker() { o.v.WriteCalicoMarker() }

func (o outside) writeFile(content string) { o.v.Write("subnet.env", content) }

func (v *virtual) AddressSummary(context.Context) string { return fmt.Sprint(v.now().address) }

// query takes as long as on a quiet node.
func (v *virtual) query(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(between(rand.New(rand.NewPCG(v.seed, uint64(time.Now().UnixNano()))), 0.005, 0.017)):
	}
	if v.now().down {
		return host.ErrDown
	}
	return nil
}

func (v *virtual) Networks(ctx context.Context, _ string) (networks []host.Network, err error) {
	err = v.query(ctx)
	for _, n := range v.hns.Networks() {
		ip, _ := netip.ParseAddr(n.ManagementIP)
		networks = append(networks, host.Network{
			ID: n.ID, Name: n.Name, Type: n.Type, Subnets: []netip.Prefix{netip.MustParsePrefix(n.Subnet)}, ManagementIP: ip,
		})
	}
	return networks, err
}

func (v *virtual) Endpoints(ctx context.Context, _ string) (endpoints []host.Endpoint, err error) {
	err = v.query(ctx)
	for _, e := range v.hns.Endpoints() {
		endpoints = append(endpoints, host.Endpoint{Name: e.Name, NetworkID: e.NetworkID})
	}
	return endpoints, err
}

func (v *virtual) Adapters(context.Context) ([]host.Adapter, error) {
	ip := netip.MustParseAddr(node.IP)
	addrs := map[addressState][]host.Address{usable: {{IP: ip}}, tentative: {{IP: ip, Flaw: "tentative"}}}
	return []host.Adapter{{Name: "Ethernet", Up: true, Addrs: addrs[v.now().address]}}, nil
}

// unwrapped models the real plugins, which take no time here. They need their
// file and a network of the right name, and check nothing else.
func (v *virtual) unwrapped(pod string) string {
	networks := v.hns.Networks()
	if now := v.now(); now.down || now.file == "" || len(networks) == 0 {
		return "failed"
	}
	v.hns.AddEndpoint(networks[0].ID, pod+"_"+v.networkName())
	return ""
}

// fileOnly polls for subnet.env or Calico's nodename file, as long as hnsgate waits.
func (v *virtual) fileOnly(pod string) string {
	for waited := time.Duration(0); v.now().file == ""; waited += time.Second {
		if waited >= netconf.DefaultTimeout {
			return "timed out"
		}
		time.Sleep(time.Second)
	}
	return v.unwrapped(pod)
}

func (v *virtual) hnsgate(pod string) string {
	p := profile.Calico
	if v.kind == flannel {
		p = profile.Flannel
	}
	args := &skel.CmdArgs{StdinData: []byte(v.Entry(p.Name, `"gateOnly": true, "logFile": ""`))}
	if err := (cniplugin.Call{Machine: v, Profile: p, Verb: "ADD", Args: args, Stdout: io.Discard}).Serve(v.t.Context()); err != nil {
		return err.Error()
	}
	return v.unwrapped(pod)
}

func TestReplay(t *testing.T) {
	const boots = 200
	setUps := []struct {
		name string
		add  func(*virtual, string) string
		tally
	}{{name: "unwrapped", add: (*virtual).unwrapped}, {name: "wait for the file", add: (*virtual).fileOnly}, {name: "hnsgate", add: (*virtual).hnsgate}}

	var table strings.Builder
	const row = "%-18s %5v %10v %8v %7v %9v %9v\n"
	fmt.Fprintf(&table, row, "", "pods", "not ready", "deleted", "failed", "median", "95th")
	for i := range setUps {
		s := &setUps[i]
		for seed := range uint64(boots) {
			synctest.Test(t, func(t *testing.T) {
				v := &virtual{t: t, Node: hosttest.New(t, hosttest.NoFile)}
				v.world = &world{script: newScript(seed), hns: new(hnssim.Sim), machine: outside{v}, speed: 1}
				v.earlierBoot(func() { v.hnsgate("earlier") }, func() { time.Sleep(time.Hour); v.Reboot() })
				v.judge(v.play(func(pod string) string { return s.add(v, pod) }), &s.tally)
			})
		}
		slices.Sort(s.delays)
		at := func(percent int) string { return fmt.Sprintf("%.2fs", s.delays[len(s.delays)*percent/100].Seconds()) }
		fmt.Fprintf(&table, row, s.name, s.pods, s.notReady, s.deleted, s.failures, at(50), at(95))
		if wrapped := s.name == "hnsgate"; s.neverStarted > 0 || wrapped != (s.notReady == 0) || wrapped != (s.deleted == 0) {
			t.Errorf("%s: %d pods never started, %d joined a network that was not ready and %d one that was deleted", s.name, s.neverStarted, s.notReady, s.deleted)
		}
	}
	t.Logf("%d simulated boots; the last two columns are the time from ready to started\n%s", boots, &table)
}

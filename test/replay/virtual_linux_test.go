package replay

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hnsgate/hnsgate/internal/boot/boottest"
	"github.com/hnsgate/hnsgate/internal/config"
	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
	"github.com/hnsgate/hnsgate/test/build"
	"github.com/hnsgate/hnsgate/test/hnssim"
	"github.com/hnsgate/hnsgate/test/node"
)

// virtual is a node in virtual time, on which hnsgate's own wait loop and checks run.
type virtual struct {
	*world
	t    *testing.T
	dir  string
	boot boottest.Host

	watchMu  sync.Mutex
	watchers []chan struct{}
}

// outside is the machine of a virtual node.
type outside struct{ v *virtual }

func (outside) setAddress(addressState) {} // the world's record is the adapter

func (o outside) writeMarker() { o.v.boot.WriteMarker() }

func (o outside) writeFile(content string) {
	build.Must(o.v.t, os.WriteFile(o.v.file(), []byte(content), 0o644))
	o.v.watchMu.Lock()
	defer o.v.watchMu.Unlock()
	for _, w := range o.v.watchers {
		select {
		case w <- struct{}{}:
		default:
		}
	}
}

func (v *virtual) file() string { return filepath.Join(v.dir, "file") }

func (v *virtual) watch(context.Context, []string) <-chan struct{} {
	v.watchMu.Lock()
	defer v.watchMu.Unlock()
	v.watchers = append(v.watchers, make(chan struct{}, 1))
	return v.watchers[len(v.watchers)-1]
}

// query takes as long as on a quiet node.
func (v *virtual) query(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(between(rand.New(rand.NewPCG(v.seed, uint64(time.Now().UnixNano()))), 0.005, 0.017)):
	}
	if v.now().down {
		return hnsready.ErrDown
	}
	return nil
}

func (v *virtual) Networks(ctx context.Context, _ string) (networks []hnsready.Network, err error) {
	err = v.query(ctx)
	for _, n := range v.hns.Networks() {
		ip, _ := netip.ParseAddr(n.ManagementIP)
		networks = append(networks, hnsready.Network{
			ID: n.ID, Name: n.Name, Type: hnsready.Type(n.Type), Subnets: []netip.Prefix{netip.MustParsePrefix(n.Subnet)}, ManagementIP: ip,
		})
	}
	return networks, err
}

func (v *virtual) Endpoints(ctx context.Context, _ string) (endpoints []hnsready.Endpoint, err error) {
	err = v.query(ctx)
	for _, e := range v.hns.Endpoints() {
		endpoints = append(endpoints, hnsready.Endpoint{Name: e.Name, NetworkID: e.NetworkID})
	}
	return endpoints, err
}

func (v *virtual) Adapters(context.Context) ([]hnsready.Adapter, error) {
	ip := netip.MustParseAddr(node.IP)
	addrs := map[addressState][]hnsready.Address{usable: {{IP: ip}}, tentative: {{IP: ip, Flaw: "tentative"}}}
	return []hnsready.Adapter{{Name: "Ethernet", Up: true, Addrs: addrs[v.now().address]}}, nil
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
		if waited >= config.DefaultTimeout {
			return "timed out"
		}
		time.Sleep(time.Second)
	}
	return v.unwrapped(pod)
}

func (v *virtual) hnsgate(pod string) string {
	w := config.Wrapper{Plugins: []string{"flannel"}, Needs: config.FlannelNeeds}
	if v.kind != flannel {
		w = config.Wrapper{Plugins: []string{"calico"}, Needs: config.CalicoNeeds}
	}
	conf, err := config.Parse(w, fmt.Appendf(nil,
		`{"name": %q, "subnetFile": %[2]q, "nodename_file": %[2]q, "mode": "vxlan", "readiness": {"gateOnly": true}}`, v.networkName(), v.file()))
	build.Must(v.t, err)
	g := gate.Gate{Config: conf, Host: gate.Host{
		Host: v, HasHNS: true, Boot: &v.boot, Watch: v.watch, NewTurn: gate.Alone,
		Addresses: func(context.Context) string { return fmt.Sprint(v.now().address) },
	}}
	if outcome := g.Wait(v.t.Context(), gate.Hooks{}); !outcome.Verdict().Ready() {
		msg, _ := outcome.Message()
		return msg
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
				v := &virtual{t: t, dir: t.TempDir()}
				v.world = &world{script: newScript(seed), hns: new(hnssim.Sim), machine: outside{v}, speed: 1}
				v.boot.Reboot()
				v.earlierBoot(func() { v.hnsgate("earlier") }, func() { time.Sleep(time.Hour); v.boot.Reboot() })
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

package gate

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/hnsgate/hnsgate/internal/boot"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

func (l *look) network(ctx context.Context) {
	host, want := l.gate.Host, l.Needs.HNS
	switch {
	case l.gate.AddressOnly:
		want.Network = ""
	case !host.HasHNS:
		l.link(ctx)
		return
	case want.Network == "":
		return
	case l.Needs.Boot:
		want.Leftover = l.leftover
	}
	for v := range hnsready.Inspect(ctx, host, want) {
		if l.add(v); l.over() {
			return
		}
	}
}

// memoryLimit is how long the boot check may take. A state folder that hangs
// costs that check, as a lost one does.
const memoryLimit = time.Second

func (l *look) leftover(ctx context.Context, n hnsready.Network) (err error) {
	limited, cancel := context.WithTimeout(ctx, memoryLimit)
	defer cancel()
	l.Warning, err = bounded(limited, "the state folder", func() (string, error) {
		return boot.Check(l.gate.Host.Boot, n.Name, n.ID, !l.gate.ReadOnly)
	})
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		l.Warning = "leaving out the boot check: " + err.Error()
		return nil
	}
	return err
}

// link is the network check on Linux, where only an explicit "network" names one.
func (l *look) link(ctx context.Context) {
	name := l.Config.Network
	if name == "" {
		return
	}
	const remedy = "the node's network agent sets it up: read its log"
	var link hnsready.Adapter
	links, err := l.gate.Host.Adapters(ctx)
	switch i := slices.IndexFunc(links, func(a hnsready.Adapter) bool { return a.Name == name }); {
	case err != nil:
		err = fmt.Errorf("listing the links failed: %w", err)
	case i < 0:
		err = fmt.Errorf("link %s does not exist", name)
	case !links[i].Up:
		err = fmt.Errorf("link %s is down", name)
	default:
		link = links[i]
	}
	l.judge(hnsready.CheckNetwork, "link "+name+" is up", "link "+name+" is up", err, remedy)

	// With both families flannel makes a link for each, so either will do.
	leases := slices.DeleteFunc([]netip.Prefix{l.Env.IPv4.Subnet, l.Env.IPv6.Subnet}, func(p netip.Prefix) bool { return !p.IsValid() })
	if err != nil || len(leases) == 0 {
		return
	}
	if !slices.ContainsFunc(link.Addrs, func(a hnsready.Address) bool {
		return slices.ContainsFunc(leases, func(p netip.Prefix) bool { return p.Contains(a.IP) })
	}) {
		err = fmt.Errorf("link %s has no address in %s", name, leases[0].Masked())
	}
	held := fmt.Sprintf("link %s has an address of the lease", name)
	l.judge(hnsready.CheckSubnet, held, held, err, remedy)
}

package check

import (
	"context"
	"fmt"
	"net/netip"
	"slices"

	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

const linkRemedy = "the node's network agent sets it up: read its log"

// usesLink is true on Linux, where only the "network" setting names a link.
func (l *Look) usesLink() bool { return l.Needs.Link != "" && !l.Machine.HasHNS() }

// link returns a zero adapter if there is none of the wanted name.
func (l *Look) link(ctx context.Context) (hnsready.Adapter, error) {
	links, err := l.Adapters(ctx)
	if i := slices.IndexFunc(links, func(a hnsready.Adapter) bool { return a.Name == l.Needs.Link }); i >= 0 {
		return links[i], nil
	}
	return hnsready.Adapter{}, err
}

func (l *Look) linkIsUp(ctx context.Context) Result {
	switch link, err := l.link(ctx); {
	case err != nil:
		return adaptersUnread(err)
	case link.Name == "":
		return Fail(Missing, "link "+l.Needs.Link+" does not exist", linkRemedy)
	case !link.Up:
		return Fail(Invalid, "link "+link.Name+" is down", linkRemedy)
	}
	return Hold("link " + l.Needs.Link + " is up")
}

func (l *Look) leases() (leases []netip.Prefix) {
	for _, lease := range []netip.Prefix{l.Env.IPv4.Subnet, l.Env.IPv6.Subnet} {
		if lease.IsValid() {
			leases = append(leases, lease.Masked())
		}
	}
	return leases
}

// linkSubnet takes either family, because with both flannel makes a link for each.
func (l *Look) linkSubnet(ctx context.Context) Result {
	link, _ := l.link(ctx) // it has been read
	for _, lease := range l.leases() {
		if holders, _ := holding([]hnsready.Adapter{link}, lease); len(holders) > 0 {
			return Hold("link " + link.Name + " has an address of the lease")
		}
	}
	return Fail(Mismatch, fmt.Sprintf("link %s has no address in %s", link.Name, l.leases()[0]), linkRemedy)
}

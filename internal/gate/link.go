package gate

import (
	"cmp"
	"fmt"
	"net/netip"

	"github.com/hnsgate/hnsgate/internal/sys/nic"
)

const linkRemedy = "the node's network agent sets it up: read its log"

// UsesLink is true on Linux, where only the "network" setting names a link.
func (r Reading) UsesLink() bool { return r.Needs.Link != "" && !r.HasHNS }

// Link is zero if there is none of the wanted name.
func (r Reading) Link() nic.Adapter {
	for _, link := range r.Network.Adapters.Value {
		if link.Name == r.Needs.Link {
			return link
		}
	}
	return nic.Adapter{}
}

// linkIsUp takes the place of the network check on Linux.
func linkIsUp(r Reading) Verdict {
	if !r.UsesLink() {
		return Verdict{}
	}
	return onAdapters(r, func([]nic.Adapter) Verdict {
		switch link := r.Link(); {
		case link.Name == "":
			return Fail(Missing, "link "+r.Needs.Link+" does not exist", linkRemedy)
		case !link.Up:
			return Fail(Invalid, "link "+link.Name+" is down", linkRemedy)
		}
		return Pass("link " + r.Needs.Link + " is up")
	}).Expecting("the link is up")
}

// linkHasLease takes either family, because with both flannel makes a link for each.
func linkHasLease(r Reading) Verdict {
	first := cmp.Or(r.Env.IPv4.Subnet, r.Env.IPv6.Subnet)
	if !first.IsValid() {
		return Verdict{}
	}
	for _, lease := range []netip.Prefix{r.Env.IPv4.Subnet, r.Env.IPv6.Subnet} {
		if owners, _ := nic.With([]nic.Adapter{r.Link()}, lease); len(owners) > 0 {
			return Pass("link " + r.Needs.Link + " has an address of the lease")
		}
	}
	seen := fmt.Sprintf("link %s has no address in %s", r.Needs.Link, first.Masked())
	return Fail(Mismatch, seen, linkRemedy).Expecting("the link has an address of the lease")
}

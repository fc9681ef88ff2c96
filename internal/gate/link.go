package gate

import (
	"cmp"
	"fmt"
	"net/netip"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

const linkRemedy = "the node's network agent sets it up: read its log"

// UsesLink is true on Linux, where only the "network" setting names a link.
func (r Reading) UsesLink() bool { return r.Needs.Link != "" && !r.HasHNS }

// Link is zero if there is none of the wanted name.
func (r Reading) Link() hnsready.Adapter {
	for _, link := range r.Network.Adapters.Value {
		if link.Name == r.Needs.Link {
			return link
		}
	}
	return hnsready.Adapter{}
}

// linkIsUp takes the place of the network check on Linux.
func linkIsUp(r Reading) hnsready.Verdict {
	switch link, fault := r.Link(), r.Network.Adapters.Fault; {
	case fault.Has(answer.Silence):
		return noAnswer("listing the links", "try again")
	case fault != nil:
		return Fail(hnsready.Unreadable, "listing the links failed: "+fault.Text, "try again")
	case link.Name == "":
		return Fail(hnsready.Missing, "link "+r.Needs.Link+" does not exist", linkRemedy)
	case !link.Up:
		return Fail(hnsready.Invalid, "link "+link.Name+" is down", linkRemedy)
	}
	return Pass("link " + r.Needs.Link + " is up")
}

// linkHasLease takes either family, because with both flannel makes a link for each.
func linkHasLease(r Reading) hnsready.Verdict {
	first := cmp.Or(r.Env.IPv4.Subnet, r.Env.IPv6.Subnet)
	if !first.IsValid() {
		return hnsready.Verdict{}
	} else if !r.Link().Up {
		return NotChecked
	}
	for _, lease := range []netip.Prefix{r.Env.IPv4.Subnet, r.Env.IPv6.Subnet} {
		if owners, _ := hnsready.AdaptersWith([]hnsready.Adapter{r.Link()}, lease); len(owners) > 0 {
			return Pass("link " + r.Needs.Link + " has an address of the lease")
		}
	}
	seen := fmt.Sprintf("link %s has no address in %s", r.Needs.Link, first.Masked())
	return Fail(hnsready.Mismatch, seen, linkRemedy)
}

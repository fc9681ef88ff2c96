package gate

import (
	"cmp"
	"fmt"
	"net/netip"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

const linkRemedy = "the node's network agent sets it up: check on the agent"

// UsesLink reports whether a link stands for the network. That is so on Linux, if the "network" setting names one.
func (r Reading) UsesLink() bool {
	return r.Needs.Link != "" && !r.HasHNS
}

// Link returns the wanted link. It is zero if there is none.
func (r Reading) Link() hnsready.Adapter {
	for _, link := range r.Network.Adapters.Value {
		if link.Name == r.Needs.Link {
			return link
		}
	}
	return hnsready.Adapter{}
}

func linkIsUp(r Reading) hnsready.Verdict {
	link := r.Link()
	fault := r.Network.Adapters.Fault
	switch {
	case fault.Has(answer.Silence):
		return noAnswer("listing the links", "try again")
	case fault != nil:
		return hnsready.Fail(hnsready.Unreadable, "listing the links failed: "+fault.Text, "try again")
	case link.Name == "":
		return hnsready.Fail(hnsready.Missing, "link "+r.Needs.Link+" does not exist", linkRemedy)
	case !link.Up:
		return hnsready.Fail(hnsready.Invalid, "link "+link.Name+" is down", linkRemedy)
	}
	return hnsready.Pass("link " + r.Needs.Link + " is up")
}

// linkHasLease accepts an address of either family, because with both flannel makes a link for each.
func linkHasLease(r Reading) hnsready.Verdict {
	first := cmp.Or(r.Env.IPv4.Subnet, r.Env.IPv6.Subnet)
	if !first.IsValid() {
		return hnsready.Verdict{}
	}
	link := r.Link()
	if !link.Up {
		return NotChecked
	}
	for _, lease := range []netip.Prefix{r.Env.IPv4.Subnet, r.Env.IPv6.Subnet} {
		owners, _ := hnsready.AdaptersWith([]hnsready.Adapter{link}, lease)
		if len(owners) > 0 {
			return hnsready.Pass("link " + r.Needs.Link + " has an address of the lease")
		}
	}
	seen := fmt.Sprintf("link %s has no address in %s", r.Needs.Link, first.Masked())
	return hnsready.Fail(hnsready.Mismatch, seen, linkRemedy)
}

package gate

import (
	"cmp"
	"fmt"
	"net/netip"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

const linkRemedy = "the node's network agent sets it up: read its log"

// usesLink is true on Linux, where only the "network" setting names a link.
func (r Reading) usesLink() bool { return r.Needs.Link != "" && !r.HasHNS }

// link is zero if there is none of the wanted name.
func (r Reading) link() hnsready.Adapter {
	for _, link := range r.Network.Adapters.Value {
		if link.Name == r.Needs.Link {
			return link
		}
	}
	return hnsready.Adapter{}
}

// linkVerdicts take the place of the network's on Linux.
func linkVerdicts(r Reading) (verdicts hnsready.Verdicts) {
	if !r.usesLink() {
		return nil
	}
	up := linkIsUp(r).Expecting("the link is up")
	subnet := linkHasLease(r).Expecting("the link has an address of the lease")
	up.Check, subnet.Check = hnsready.CheckNetwork, hnsready.CheckSubnet
	if !r.skips(up.Check) {
		verdicts = append(verdicts, up)
	}
	if up.Ready() && subnet.State != hnsready.Unknown && !r.skips(subnet.Check) {
		verdicts = append(verdicts, subnet)
	}
	return verdicts
}

func linkIsUp(r Reading) hnsready.Verdict {
	switch link := r.link(); {
	case r.Network.Adapters.Fault != nil:
		return unread("listing the links", r.Network.Adapters.Fault)
	case link.Name == "":
		return hnsready.Fail(hnsready.Missing, "link "+r.Needs.Link+" does not exist", linkRemedy)
	case !link.Up:
		return hnsready.Fail(hnsready.Invalid, "link "+link.Name+" is down", linkRemedy)
	}
	return hnsready.Pass("link " + r.Needs.Link + " is up")
}

// linkHasLease takes either family, because with both flannel makes a link for each.
func linkHasLease(r Reading) hnsready.Verdict {
	first := cmp.Or(r.Env.IPv4.Subnet, r.Env.IPv6.Subnet)
	if !first.IsValid() {
		return hnsready.Verdict{}
	}
	for _, lease := range []netip.Prefix{r.Env.IPv4.Subnet, r.Env.IPv6.Subnet} {
		if owners, _ := hnsready.AdaptersWith([]hnsready.Adapter{r.link()}, lease); len(owners) > 0 {
			return hnsready.Pass("link " + r.Needs.Link + " has an address of the lease")
		}
	}
	seen := fmt.Sprintf("link %s has no address in %s", r.Needs.Link, first.Masked())
	return hnsready.Fail(hnsready.Mismatch, seen, linkRemedy)
}

func unread(what string, fault *answer.Fault) hnsready.Verdict {
	if fault.Has(answer.Silence) {
		return hnsready.Fail(hnsready.NoAnswer, what+" got no answer", "try again")
	}
	return hnsready.Fail(hnsready.Unreadable, what+" failed: "+fault.Text, "try again")
}

package hnsready

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/sys/text"
)

func hnsAnswers(s subject) Verdict {
	if fault := s.facts.Networks.Fault; fault != nil {
		return unread("a query to HNS", fault)
	}
	return Pass("HNS answers")
}

func networkExists(s subject) Verdict {
	kind := cmp.Or(s.Type, "Overlay or L2Bridge")
	v := Pass(fmt.Sprintf("%s, of type %s", s.network.Name, s.network.Type))
	switch {
	case s.network.Name == "":
		v = Fail(Missing, s.title()+" does not exist"+otherNetworks(s.facts.Networks.Value),
			"the network agent (flanneld or Calico) has not made it: read its log")
	case !s.network.Is(s.Type):
		v = Fail(Mismatch, fmt.Sprintf("%s is of type %s, not %s", s.title(), s.network.Type, kind),
			"set the same backend in the CNI config and the network agent, or delete the network if it is an old one")
	}
	return v.Expecting(fmt.Sprintf("%s, of type %s", s.Network, kind))
}

// otherNetworks lists what HNS has in place of the wanted network, those that can carry pods first.
func otherNetworks(networks []Network) string {
	const maxListed = 4 // keeps the message short on a node with many
	if len(networks) == 0 {
		return ""
	}
	var forPods, rest []string
	for _, n := range networks {
		if n.Is("") {
			forPods = append(forPods, n.String())
		} else {
			rest = append(rest, n.String())
		}
	}
	return ", only " + text.ListSome(append(forPods, rest...), maxListed, ", ")
}

func notLeftover(s subject) Verdict {
	switch fault := s.facts.Leftover.Fault; {
	case fault == nil:
		return Pass("not a leftover")
	case fault.Has(answer.Silence):
		return unread("the check for a leftover", fault)
	default:
		return Fail(Leftover, fmt.Sprintf("%s is left over from before this boot (%s)", s.title(), fault.Text),
			"the network agent deletes it at start-up, which cuts off every pod on it: see that the agent starts")
	}
}

func hasSubnet(s subject) Verdict {
	want := s.Subnet.Masked()
	var have []string
	for _, subnet := range s.network.Subnets {
		if subnet.Masked() == want {
			return Pass(want.String()).Expecting(want.String())
		}
		have = append(have, subnet.String())
	}
	seen := fmt.Sprintf("%s has subnet %s, not %s", s.title(), cmp.Or(strings.Join(have, ", "), "none"), want)
	const remedy = "the network or subnet.env is from an earlier lease: restart the network agent to make both again"
	return Fail(Mismatch, seen, remedy).Expecting(want.String())
}

func hasManagementIP(s subject) Verdict {
	switch ip := s.network.ManagementIP; {
	case ip.IsLinkLocalUnicast():
		return Fail(Invalid, fmt.Sprintf("%s has the link-local management IP %s", s.title(), ip),
			"it was bound to an adapter that had no address: check DHCP, then delete the network and restart its agent")
	case !ip.IsValid() || ip.IsUnspecified():
		return Fail(Missing, s.title()+" has no management IP",
			"HNS has not bound it to an adapter: if that lasts, delete the network and restart its agent")
	default:
		return Pass(ip.String())
	}
}

func needsEndpoint(s subject) bool {
	return slices.ContainsFunc(s.EndpointOn, func(kind Type) bool { return s.network.Name == "" || s.network.Is(kind) })
}

func hostEndpoint(s subject) Verdict {
	name := s.Network + "_ep"
	if fault := s.facts.Endpoints.Fault; fault != nil {
		return unread("a query to HNS for "+name, fault)
	}
	seen := "HNS endpoint " + name + " does not exist"
	for _, e := range s.facts.Endpoints.Value {
		if e.Name != name {
			continue
		}
		if strings.EqualFold(e.NetworkID, s.network.ID) {
			return Pass(name + " on this network")
		}
		seen = fmt.Sprintf("HNS endpoint %s is on network %s, not on %s (%s)", name, e.NetworkID, s.Network, s.network.ID)
	}
	return Fail(Missing, seen, "the network agent makes it as the last step of its start-up: read its log")
}

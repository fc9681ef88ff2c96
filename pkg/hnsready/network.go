package hnsready

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"strings"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/sys/text"
)

// Type is the kind of an HNS network.
type Type string

// The types that carry pods.
const (
	Overlay  Type = "Overlay"
	L2Bridge Type = "L2Bridge"
)

// Network is an HNS network.
type Network struct {
	ID, Name string
	Type     Type
	Subnets  []netip.Prefix
	// ManagementIP is zero until HNS has bound the network to an adapter.
	ManagementIP netip.Addr
}

// Is reports whether n has this type, or with "" either that carries pods.
// An L2Tunnel passes for an L2Bridge, as it does in win-bridge.
func (n Network) Is(kind Type) bool {
	if kind == "" {
		return n.Is(Overlay) || n.Is(L2Bridge)
	}
	if kind == L2Bridge && strings.EqualFold(string(n.Type), "L2Tunnel") {
		return true
	}
	return strings.EqualFold(string(n.Type), string(kind))
}

// String returns the network as an operator would look for it.
func (n Network) String() string {
	text := n.Name + " (" + string(n.Type)
	for _, subnet := range n.Subnets {
		text += ", " + subnet.String()
	}
	if n.ManagementIP.IsValid() {
		text += ", on " + n.ManagementIP.String()
	}
	return text + ")"
}

// Among returns the wanted network, or of several the first of the right type. It is zero if there is none.
func (w Want) Among(networks []Network) (found Network) {
	for _, n := range networks {
		if n.Name == w.Network && !found.Is(w.Type) {
			found = n
		}
	}
	return found
}

func (l *look) title() string { return "HNS network " + l.Network }

func (l *look) hnsAnswers() Verdict {
	networks, err := l.host.Networks(l.ctx, l.Network)
	if err != nil && !errors.Is(err, ErrUnconfirmed) {
		return unread("a query to HNS", err)
	}
	l.networks = networks
	l.found = l.Among(networks)
	return Pass("HNS answers")
}

func (l *look) networkExists() Verdict {
	kind := cmp.Or(l.Type, "Overlay or L2Bridge")
	v := Pass(fmt.Sprintf("%s, of type %s", l.found.Name, l.found.Type))
	switch {
	case l.found.Name == "":
		v = Fail(Missing, l.title()+" does not exist"+otherNetworks(l.networks),
			"the network agent (flanneld or Calico) has not made it: check on the agent")
	case !l.found.Is(l.Type):
		v = Fail(Mismatch, fmt.Sprintf("%s is of type %s, not %s", l.title(), l.found.Type, kind),
			"set the same backend in the CNI config and the network agent, or delete the network if it is an old one")
	}
	return v.expecting(fmt.Sprintf("%s, of type %s", l.Network, kind))
}

// otherNetworks lists what HNS has in place of the wanted network, those that can carry pods first.
func otherNetworks(networks []Network) string {
	const maxListed = 4 // This keeps the message short on a node with many.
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

func (l *look) notLeftover() Verdict {
	if l.JudgeBoot != nil {
		return l.JudgeBoot(l.ctx, l.found)
	}
	err := l.Leftover(l.ctx, l.found)
	switch {
	case answer.IsSilence(err):
		return unread("the check for a leftover", err)
	case err != nil:
		return Fail(Leftover, fmt.Sprintf("%s is left over from before this boot (%v)", l.title(), err),
			"the network agent's start-up may delete it, which cuts off every pod on it")
	}
	return Pass("not a leftover")
}

func (l *look) subnetMatches() Verdict {
	want := l.Subnet.Masked()
	var have []string
	for _, subnet := range l.found.Subnets {
		if subnet.Masked() == want {
			return Pass(want.String()).expecting(want.String())
		}
		have = append(have, subnet.String())
	}
	seen := fmt.Sprintf("%s has subnet %s, not %s", l.title(), cmp.Or(strings.Join(have, ", "), "none"), want)
	const remedy = "the network or subnet.env is from an earlier lease: restart the network agent to make both again"
	return Fail(Mismatch, seen, remedy).expecting(want.String())
}

func (l *look) hasManagementIP() Verdict {
	ip := l.found.ManagementIP
	switch {
	case ip.IsLinkLocalUnicast():
		return Fail(Invalid, fmt.Sprintf("%s has the link-local management IP %s", l.title(), ip),
			"it was bound to an adapter that had no address: check DHCP, then delete the network and restart its agent")
	case !ip.IsValid() || ip.IsUnspecified():
		return Fail(Missing, l.title()+" has no management IP",
			"HNS has not bound it to an adapter: if that lasts, delete the network and restart its agent")
	}
	return Pass(ip.String())
}

func (l *look) hostEndpoint() Verdict {
	name := l.Network + "_ep"
	networkIDs, err := l.host.EndpointNetworks(l.ctx, l.found.ID, name)
	if err != nil && !errors.Is(err, ErrUnconfirmed) {
		return unread("a query to HNS for "+name, err)
	}
	seen := "HNS endpoint " + name + " does not exist"
	for _, id := range networkIDs {
		if strings.EqualFold(id, l.found.ID) {
			return Pass(name + " on this network")
		}
		seen = fmt.Sprintf("HNS endpoint %s is on network %s, not on %s (%s)", name, id, l.Network, l.found.ID)
	}
	return Fail(Missing, seen, "the network agent makes it as the last step of its start-up: check on the agent")
}

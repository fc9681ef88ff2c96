package check

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/boot"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// handOverAfter is how long Calico's start-up gets to make anew what was lost. If it
// is running at all it needs less, even with the node's address away for 25 s.
const handOverAfter = 45 * time.Second

func (l *Look) usesHNS() bool { return l.Needs.Network != "" && l.Machine.HasHNS() }

func (l *Look) networkTitle() string { return "HNS network " + l.Needs.Network }

func (l *Look) hnsAnswers(ctx context.Context) Result {
	networks, err := askHNS(l, &l.networks, func() ([]hnsready.Network, error) { return l.Machine.Networks(ctx, l.Needs.Network) })
	if err != nil {
		return Unread("a query to HNS", err)
	}
	for _, n := range networks {
		if n.Name == l.Needs.Network && !l.Network.Is(l.Needs.Type) { // of several, the first of the right type
			l.Network = n
		}
	}
	return Hold("HNS answers")
}

// Networks returns the networks that HNS showed, of any name.
func (l *Look) Networks() []hnsready.Network { return l.networks.values }

func (l *Look) networkExists(ctx context.Context) Result {
	kind := cmp.Or(l.Needs.Type, "Overlay or L2Bridge")
	r := Hold(fmt.Sprintf("%s, of type %s", l.Network.Name, l.Network.Type))
	switch {
	case l.Network.Name == "" && l.Needs.MadeByADD:
		r = Warn(HandedOver, l.networkTitle()+" does not exist, so the real plugin is left to make it", "nothing: the first pod makes it")
	case l.Network.Name == "":
		r = l.unlessHandedOver(ctx, Fail(Missing, l.networkTitle()+" does not exist", l.whyNoNetwork(ctx)))
		r.Seen += l.otherNetworks()
	case !l.Network.Is(l.Needs.Type):
		r = Fail(Mismatch, fmt.Sprintf("%s is of type %s, not %s", l.networkTitle(), l.Network.Type, kind),
			"the CNI config and the network agent disagree on the backend, or the network is left from another set-up")
	}
	return r.Expecting("%s, of type %s", l.Needs.Network, kind)
}

func (l *Look) notLeftover(ctx context.Context) Result {
	held := func(why string) Result {
		return Fail(Leftover, fmt.Sprintf("%s is left over from before this boot (%s)", l.networkTitle(), why),
			"the network agent deletes it at start-up, which cuts off every pod on it: see that the agent starts")
	}
	if l.Leftover != nil {
		if err := l.Leftover(ctx, l.Network); answer.IsSilence(err) {
			return Unread("the check for a leftover", err)
		} else if err != nil {
			return held(err.Error())
		}
		return Hold("not a leftover")
	}

	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stateLimit)
	defer cancel()
	m, network := l.Machine, l.Network
	origin, err := answer.Bounded(ctx, func() (boot.Origin, error) { return boot.OriginOf(m, network, l.BinDirs), nil })
	if err != nil {
		return Warn(Unreadable, "leaving out the boot check: reading the state folder got no answer", "its disk is hung or overloaded")
	}
	switch l.origin = &origin; {
	case origin.GraceLeft > 0:
		return held(fmt.Sprintf("%s; it is accepted within %.0f min", origin.Leftover, math.Ceil(origin.GraceLeft.Minutes())))
	case origin.Leftover != "":
		return Warn(Leftover, fmt.Sprintf("accepting %s, which is left over from before this boot: %s", l.networkTitle(), origin.Leftover),
			"see why Calico's start-up has not run")
	}
	return Hold("not a leftover")
}

func (l *Look) subnet(context.Context) Result {
	want := l.Needs.Subnet.Masked()
	var have []string
	for _, s := range l.Network.Subnets {
		if s.Masked() == want {
			return Hold(want.String()).Expecting("%s", want)
		}
		have = append(have, s.String())
	}
	return Fail(Mismatch, fmt.Sprintf("%s has subnet %s, not %s", l.networkTitle(), cmp.Or(strings.Join(have, ", "), "none"), want),
		"one of the two is left from an earlier lease: restart the network agent so that it makes both anew").Expecting("%s", want)
}

func (l *Look) managementIP(context.Context) Result {
	switch ip := l.Network.ManagementIP; {
	case ip.IsLinkLocalUnicast():
		return Fail(Invalid, fmt.Sprintf("%s has the link-local management IP %s", l.networkTitle(), ip),
			"it was bound to an adapter that had no address: check DHCP, then delete the network and restart its agent")
	case !ip.IsValid() || ip.IsUnspecified():
		return Fail(Missing, l.networkTitle()+" has no management IP",
			"HNS has not bound it to an adapter: if that lasts, delete the network and restart its agent")
	default:
		return Hold(ip.String())
	}
}

func (l *Look) needsEndpoint() bool {
	return l.usesHNS() && slices.ContainsFunc(l.Needs.EndpointOn, func(kind hnsready.Type) bool { return l.Network.Name == "" || l.Network.Is(kind) })
}

func (l *Look) hostEndpoint(ctx context.Context) Result {
	name := l.Needs.Network + "_ep"
	endpoints, err := askHNS(l, &l.endpoints, func() ([]hnsready.Endpoint, error) { return l.Machine.Endpoints(ctx, name) })
	if err != nil {
		return Unread("a query to HNS for "+name, err)
	}
	seen := "HNS endpoint " + name + " does not exist"
	for _, e := range endpoints {
		if e.Name == name && strings.EqualFold(e.NetworkID, l.Network.ID) {
			return Hold(name + " on this network")
		} else if e.Name == name {
			seen = fmt.Sprintf("HNS endpoint %s is on network %s, not on %s (%s)", name, e.NetworkID, l.Network.Name, l.Network.ID)
		}
	}
	return l.unlessHandedOver(ctx, Fail(Missing, seen, "the network agent makes it as the last step of its start-up: read its log"))
}

// unlessHandedOver turns a missing network or host endpoint into a warning, once
// it is clear that nothing but the real plugin is going to make it.
func (l *Look) unlessHandedOver(ctx context.Context, missing Result) Result {
	if !l.Needs.MendedByADD {
		return missing
	}
	lastIP, passed := boot.LastPass(l.Machine, l.Needs.Network)
	if l.lost = passed; !passed || boot.LostFor(l.Machine, l.Needs.Network) < handOverAfter {
		return missing
	}
	adapters, _ := l.Adapters(ctx) // without them the address is not known to be there
	if holders, _ := holding(adapters, cmp.Or(l.Needs.NodeIP, single(lastIP))); len(holders) == 0 {
		return missing
	}
	return Warn(HandedOver, fmt.Sprintf("%s, and has not come back in %s, so the real plugin is left to make it", missing.Seen, handOverAfter),
		"see what deleted it; pods that were on a deleted network are cut off")
}

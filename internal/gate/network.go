package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/gate/boot"
	"github.com/hnsgate/hnsgate/internal/hns"
	"github.com/hnsgate/hnsgate/internal/sys/text"
)

func (r *reader) networks(ctx context.Context) {
	s := r.subject
	// This comes first. Otherwise the clean-up could end in between, and vouch for a network that it has deleted.
	if r.Needs.Cleanup != nil {
		r.Cleanup, _ = answer.Within(ctx, r.stateLimit(), func() (boot.Cleanup, error) {
			return s.Needs.Cleanup(s.Boot, s.Needs.BinDirs), nil
		})
	}
	ctx, cancel := context.WithTimeout(ctx, r.limits.ForRead())
	defer cancel()
	r.Network.Networks.Ask(func() ([]hns.Network, error) {
		found, err := s.Host.Networks(ctx, r.Needs.Network)
		if errors.Is(err, hns.ErrUnconfirmed) {
			r.Network.IsUnconfirmed, err = true, nil
		}
		return found, err
	})
	if s.Boot != nil {
		r.Pass = boot.ReadPass(s.Boot, r.Needs.Network)
	}
}

// adaptersIfNoNetwork reads them to say why HNS lacks the network or, on Linux, to find the link.
func (r *reader) adaptersIfNoNetwork(ctx context.Context) {
	if r.PodNetwork().Name == "" {
		r.adapters(ctx)
	}
}

func (r *reader) endpoints(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, r.limits.ForRead())
	defer cancel()
	r.Network.Endpoints.Ask(func() ([]hns.Endpoint, error) {
		found, err := r.subject.Host.EndpointsOn(ctx, r.PodNetwork().ID, r.Needs.Network+"_ep")
		if errors.Is(err, hns.ErrUnconfirmed) {
			return found, nil
		}
		return found, err
	})
}

// unread is the verdict on a query that gave no value.
func unread(what string, fault *answer.Fault) Verdict {
	v := Fail(Unreadable, what+" failed: "+fault.Text,
		"see Get-Service hns and the System event log, and that the Containers feature is installed")
	v.Err = cmp.Or(fault.Unwrap(), error(fault))
	switch fault.Kind {
	case answer.Silence:
		v.Reason, v.Seen = NoAnswer, what+" got no answer"
		v.Remedy = "the service is hung or overloaded: if that lasts, drain the node, " +
			"and then run Restart-Service hns, which cuts off running pods, or reboot"
	case answer.Denied:
		v.Remedy = "run as administrator"
	case answer.Down:
		v.Remedy = "see Get-Service hns; after a crash Windows restarts it within about two minutes"
	}
	return v
}

func hnsAnswers(r Reading) Verdict {
	switch networks := r.Network.Networks; {
	case !networks.Asked:
		return notChecked
	case networks.Fault != nil:
		return unread("a query to HNS", networks.Fault)
	}
	return Pass("HNS answers")
}

func networkExists(r Reading) Verdict {
	network, kind := r.PodNetwork(), cmp.Or(r.Needs.Type, "Overlay or L2Bridge")
	v := Pass(fmt.Sprintf("%s, of type %s", network.Name, network.Type))
	switch {
	case network.Name == "":
		v = r.lost(Missing, r.title()+" does not exist"+otherNetworks(r.Network.Networks.Value),
			cmp.Or(whyNoNetwork(r), "the network agent (flanneld or Calico) has not made it: read its log"))
	case !network.Is(r.Needs.Type):
		v = r.lost(Mismatch, fmt.Sprintf("%s is of type %s, not %s", r.title(), network.Type, kind),
			"set the same backend in the CNI config and the network agent, or delete the network if it is an old one")
	}
	return v.Expecting(fmt.Sprintf("%s, of type %s", r.Needs.Network, kind))
}

// otherNetworks lists what HNS has in place of the wanted network, those that can carry pods first.
func otherNetworks(networks []hns.Network) string {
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

func subnetMatches(r Reading) Verdict {
	if r.UsesLink() {
		return linkHasLease(r)
	}
	want := r.lease()
	var have []string
	for _, subnet := range r.PodNetwork().Subnets {
		if subnet.Masked() == want {
			return Pass(want.String()).Expecting(want.String())
		}
		have = append(have, subnet.String())
	}
	seen := fmt.Sprintf("%s has subnet %s, not %s", r.title(), cmp.Or(strings.Join(have, ", "), "none"), want)
	const remedy = "the network or subnet.env is from an earlier lease: restart the network agent to make both again"
	return Fail(Mismatch, seen, remedy).Expecting(want.String())
}

func hasManagementIP(r Reading) Verdict {
	switch ip := r.PodNetwork().ManagementIP; {
	case ip.IsLinkLocalUnicast():
		return Fail(Invalid, fmt.Sprintf("%s has the link-local management IP %s", r.title(), ip),
			"it was bound to an adapter that had no address: check DHCP, then delete the network and restart its agent")
	case !ip.IsValid() || ip.IsUnspecified():
		return Fail(Missing, r.title()+" has no management IP",
			"HNS has not bound it to an adapter: if that lasts, delete the network and restart its agent")
	default:
		return Pass(ip.String())
	}
}

func hostEndpoint(r Reading) Verdict {
	name, endpoints, id := r.Needs.Network+"_ep", r.Network.Endpoints, r.PodNetwork().ID
	if !endpoints.Asked {
		return notChecked
	} else if endpoints.Fault != nil {
		return unread("a query to HNS for "+name, endpoints.Fault)
	}
	seen := "HNS endpoint " + name + " does not exist"
	for _, e := range endpoints.Value {
		if strings.EqualFold(e.NetworkID, id) {
			return Pass(name + " on this network")
		}
		seen = fmt.Sprintf("HNS endpoint %s is on network %s, not on %s (%s)", name, e.NetworkID, r.Needs.Network, id)
	}
	return r.lost(Missing, seen, "the network agent makes it as the last step of its start-up: read its log")
}

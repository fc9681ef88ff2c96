package hnsready

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
)

// checks is the order of a look. A check returns nil if it does not apply.
var checks = []struct {
	name Check
	run  func(*probe, context.Context) *Verdict
}{
	{CheckHNS, (*probe).hns},
	{CheckNetwork, (*probe).exists},
	{CheckBoot, (*probe).boot},
	{CheckSubnet, (*probe).subnet},
	{CheckManagementIP, (*probe).managementIP},
	{CheckInterface, (*probe).adapter},
	{CheckNodeIP, (*probe).nodeIP},
	{CheckEndpoint, (*probe).endpoint},
}

// Checks returns the names of all checks, in order.
func Checks() []Check {
	names := make([]Check, len(checks))
	for i, c := range checks {
		names[i] = c.name
	}
	return names
}

// Inspect is one look at host, with a verdict for each check that applies. The
// host is read only as far as the caller goes on. The network is ready if no
// verdict has State Fails.
func Inspect(ctx context.Context, host Host, want Want) iter.Seq[Verdict] {
	return func(yield func(Verdict) bool) {
		if want.skips(CheckHNS) && want.Network != "" {
			return
		}
		p := probe{host: host, want: want}
		for _, c := range checks {
			if want.skips(c.name) || want.Network == "" && c.name != CheckNodeIP {
				continue
			}
			if v := c.run(&p, ctx); v != nil {
				v.Check = c.name
				if !yield(*v) {
					return
				}
			}
		}
	}
}

func (w Want) skips(c Check) bool { return slices.Contains(w.Skip, c) }

// probe holds what one look has read so far.
type probe struct {
	host Host
	want Want

	answered bool
	network  *Network // nil if there is none of the wanted name
	adapters []Adapter
}

func expect(format string, args ...any) *Verdict {
	return &Verdict{Expected: fmt.Sprintf(format, args...), Seen: "not checked"}
}

func (v *Verdict) holds(seen string) *Verdict {
	v.State, v.Seen = Holds, seen
	return v
}

func (v *Verdict) fails(seen, remedy string) *Verdict {
	v.State, v.Seen, v.Remedy = Fails, seen, remedy
	return v
}

// unreadable fails the check because a query did, which says nothing about the network.
func (v *Verdict) unreadable(what string, err error) *Verdict {
	v.Err = err
	seen := fmt.Sprintf("%s failed: %v", what, err)
	switch {
	case ended(err):
		return v.fails(what+" got no answer", "the service is hung or overloaded: if that lasts, run Restart-Service hns or reboot")
	case errors.Is(err, ErrAccessDenied):
		return v.fails(seen, "run as administrator")
	case errors.Is(err, ErrDown):
		return v.fails(seen, "see Get-Service hns; after a crash Windows restarts it within about two minutes")
	}
	return v.fails(seen, "see Get-Service hns and the System event log, and that the Containers feature is installed")
}

func (p *probe) title() string { return "HNS network " + p.want.Network }

func (p *probe) hns(ctx context.Context) *Verdict {
	v := expect("HNS answers")
	networks, err := p.host.Networks(ctx, p.want.Network)
	if err != nil {
		return v.unreadable("a query to HNS", err)
	}
	p.answered = true
	for i, n := range networks {
		if n.Name == p.want.Network && (p.network == nil || !p.network.is(p.want.Type)) {
			p.network = &networks[i]
		}
	}
	return v.holds("HNS answers")
}

func (p *probe) exists(context.Context) *Verdict {
	kind := string(p.want.Type)
	if kind == "" {
		kind = "Overlay or L2Bridge"
	}
	v := expect("%s, of type %s", p.want.Network, kind)
	switch {
	case !p.answered:
		return v
	case p.network == nil:
		return v.fails(p.title()+" does not exist",
			"the node's network agent has not made it, or made it under another name: read its log and compare with Get-HnsNetwork")
	case !p.network.is(p.want.Type):
		return v.fails(fmt.Sprintf("%s is of type %s, not %s", p.title(), p.network.Type, kind),
			"the CNI config and the network agent disagree on the backend, or the network is left from another set-up")
	}
	return v.holds(fmt.Sprintf("%s, of type %s", p.network.Name, p.network.Type))
}

func (p *probe) boot(ctx context.Context) *Verdict {
	if p.want.Leftover == nil {
		return nil
	}
	v := expect("a network made since this boot")
	if p.network == nil {
		return v
	}
	if err := p.want.Leftover(ctx, *p.network); ended(err) {
		return v.unreadable("the check for a leftover", err)
	} else if err != nil {
		return v.fails(fmt.Sprintf("%s is left over from before this boot (%v)", p.title(), err),
			"the network agent deletes it at start-up, which cuts off every pod on it: see that the agent starts")
	}
	return v.holds("not a leftover")
}

func (p *probe) subnet(context.Context) *Verdict {
	if !p.want.Subnet.IsValid() {
		return nil
	}
	want := p.want.Subnet.Masked()
	v := expect("%s", want)
	if p.network == nil {
		return v
	}
	var have []string
	for _, s := range p.network.Subnets {
		if s.Masked() == want {
			return v.holds(want.String())
		}
		have = append(have, s.String())
	}
	return v.fails(fmt.Sprintf("%s has subnet %s, not %s", p.title(), list(have), want),
		"one of the two is left from an earlier lease: restart the network agent so that it makes both anew")
}

func (p *probe) managementIP(context.Context) *Verdict {
	v := expect("an address outside 169.254.0.0/16")
	switch {
	case p.network == nil:
		return v
	case p.network.bound():
		return v.holds(p.network.ManagementIP.String())
	case p.network.ManagementIP.IsLinkLocalUnicast():
		return v.fails(fmt.Sprintf("%s has the link-local management IP %s", p.title(), p.network.ManagementIP),
			"it was bound to an adapter that had no address: check DHCP, then delete the network and restart its agent")
	}
	return v.fails(p.title()+" has no management IP",
		"HNS has not bound it to an adapter: if that lasts, delete the network and restart its agent")
}

func (p *probe) endpoint(ctx context.Context) *Verdict {
	if len(p.want.EndpointOn) == 0 || p.network != nil && !slices.ContainsFunc(p.want.EndpointOn, p.network.is) {
		return nil
	}
	name := p.want.Network + "_ep"
	v := expect("%s on this network", name)
	if p.network == nil {
		return v
	}
	endpoints, err := p.host.Endpoints(ctx, name)
	if err != nil {
		return v.unreadable("a query to HNS for "+name, err)
	}
	seen := "HNS endpoint " + name + " does not exist"
	for _, e := range endpoints {
		if e.Name != name {
			continue
		}
		if strings.EqualFold(e.NetworkID, p.network.ID) {
			return v.holds(v.Expected)
		}
		seen = fmt.Sprintf("HNS endpoint %s is on network %s, not on %s (%s)", name, e.NetworkID, p.network.Name, p.network.ID)
	}
	return v.fails(seen, "the network agent makes it as the last step of its start-up: read its log")
}

// is reports whether n has type t, or either type if t is empty.
func (n Network) is(t Type) bool {
	if t == "" {
		return n.is(Overlay) || n.is(L2Bridge)
	}
	return strings.EqualFold(string(n.Type), string(t)) || t == L2Bridge && strings.EqualFold(string(n.Type), "L2Tunnel")
}

func (n Network) bound() bool {
	return n.ManagementIP.IsValid() && !n.ManagementIP.IsUnspecified() && !n.ManagementIP.IsLinkLocalUnicast()
}

func list(items []string) string {
	if len(items) == 0 {
		return "none"
	}
	return strings.Join(items, ", ")
}

package hnsready

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"
)

const rebind = "HNS bound the wrong adapter, and traffic would vanish: name the right one to the network agent, then delete the network and restart the agent"

// adapter finds the bound adapter by address. Its name changes when it is bound,
// and is localized.
func (p *probe) adapter(ctx context.Context) *Verdict {
	v := expect("an adapter that is up holds the management IP")
	if p.want.Interface != "" {
		v = expect("%s is up and holds the management IP", p.want.Interface)
	}
	if p.network == nil || !p.network.bound() {
		return v
	}
	ip := p.network.ManagementIP
	holders, obstacle, err := p.holders(ctx, single(ip))
	switch {
	case err != nil:
		return v.unreadable("listing the adapters", err)
	case len(holders) == 0:
		return v.fails(fmt.Sprintf("%s has management IP %s but %s", p.title(), ip, obstacle),
			"binding takes the address away for up to 25 s; if it stays away, check the adapter and DHCP")
	}
	for _, a := range holders {
		if matches(p.want.Interface, a.Name) {
			return v.holds(fmt.Sprintf("%s holds %s", a.Name, ip))
		}
	}
	return v.fails(fmt.Sprintf("%s is bound to %s (%s), not to %s", p.title(), holders[0].Name, ip, p.want.Interface), rebind)
}

func (p *probe) nodeIP(ctx context.Context) *Verdict {
	if p.want.Network == "" {
		return p.address(ctx)
	}
	if !p.want.NodeIP.IsValid() {
		return nil
	}
	want := describe(p.want.NodeIP)
	v := expect("the bound adapter holds %s", want)
	if p.network == nil || !p.network.bound() {
		return v
	}
	bound, _, err := p.holders(ctx, single(p.network.ManagementIP))
	if err != nil {
		return v.unreadable("listing the adapters", err)
	}
	if len(bound) == 0 {
		return v
	}
	holders, obstacle := holding(bound, p.want.NodeIP)
	if len(holders) > 0 {
		return v.holds(fmt.Sprintf("%s holds %s", holders[0].Name, want))
	}
	remedy := "the address has not come back yet, or the configured node IP is out of date"
	if others, _ := holding(p.adapters, p.want.NodeIP); len(others) > 0 {
		obstacle, remedy = "it is on "+others[0].Name, rebind
	}
	return v.fails(fmt.Sprintf("%s is bound to %s (%s); the node IP is %s but %s",
		p.title(), bound[0].Name, p.network.ManagementIP, want, obstacle), remedy)
}

// address is the node-ip check where no network is wanted.
func (p *probe) address(ctx context.Context) *Verdict {
	if !p.want.NodeIP.IsValid() {
		return expect("a network or an address").fails("neither a network nor an address is named", "set Want.Network or Want.NodeIP")
	}
	want := describe(p.want.NodeIP)
	v := expect("an adapter that is up holds %s", want)
	holders, obstacle, err := p.holders(ctx, p.want.NodeIP)
	switch {
	case err != nil:
		return v.unreadable("listing the adapters", err)
	case len(holders) == 0:
		return v.fails(fmt.Sprintf("the node IP is %s but %s", want, obstacle),
			"making or deleting a network takes the address away for up to 25 s; if it stays away, check the adapter and DHCP")
	}
	return v.holds(fmt.Sprintf("%s holds %s", holders[0].Name, want))
}

// holders reads the adapters once in a look, so that all checks judge one snapshot.
func (p *probe) holders(ctx context.Context, want netip.Prefix) (holders []Adapter, obstacle string, err error) {
	if p.adapters == nil {
		if p.adapters, err = p.host.Adapters(ctx); err != nil {
			return nil, "", err
		}
	}
	holders, obstacle = holding(p.adapters, want)
	return holders, obstacle, nil
}

// holding returns the adapters with a usable address in want and, in case there
// is none, the reason.
func holding(adapters []Adapter, want netip.Prefix) (holders []Adapter, obstacle string) {
	obstacle = "no adapter holds it"
	for _, a := range adapters {
		for _, addr := range a.Addrs {
			switch {
			case !want.Contains(addr.IP):
			case !a.Up:
				obstacle = fmt.Sprintf("its adapter %s is down", a.Name)
			case addr.Flaw != "":
				obstacle = fmt.Sprintf("it is %s on %s", addr.Flaw, a.Name)
			default:
				holders = append(holders, a)
			}
		}
	}
	return holders, obstacle
}

func single(ip netip.Addr) netip.Prefix { return netip.PrefixFrom(ip, ip.BitLen()) }

func describe(p netip.Prefix) string {
	if p.IsSingleIP() {
		return p.Addr().String()
	}
	return "an address in " + p.Masked().String()
}

// matches tries pattern on an adapter's name and on the name it had before HNS bound it.
func matches(pattern, name string) bool {
	pattern, name = strings.ToLower(pattern), strings.ToLower(name)
	names := []string{name}
	if rest, ok := strings.CutPrefix(name, "vethernet ("); ok {
		if inner, ok := strings.CutSuffix(strings.TrimRight(rest, " 0123456789"), ")"); ok {
			names = append(names, inner)
		}
	}
	return pattern == "" || slices.ContainsFunc(names, func(name string) bool { return glob(pattern, name) })
}

// glob knows only *. Brackets and backslashes are ordinary in adapter names.
func glob(pattern, name string) bool {
	parts := strings.Split(pattern, "*")
	name, ok := strings.CutPrefix(name, parts[0])
	if !ok || len(parts) == 1 {
		return ok && name == ""
	}
	for _, part := range parts[1 : len(parts)-1] {
		if _, name, ok = strings.Cut(name, part); !ok {
			return false
		}
	}
	return strings.HasSuffix(name, parts[len(parts)-1])
}

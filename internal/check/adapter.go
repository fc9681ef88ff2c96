package check

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

const rebind = "HNS bound the wrong adapter, and traffic would vanish: name the right one to the network agent, then delete the network and restart the agent"

// Adapters returns the look's one snapshot of the adapters.
func (l *Look) Adapters(ctx context.Context) ([]hnsready.Adapter, error) {
	return l.adapters.get(func() ([]hnsready.Adapter, error) { return l.Machine.Adapters(ctx) })
}

func adaptersUnread(err error) Result {
	r := Unread("listing the adapters", err)
	r.Remedy = "an adapter or its driver may be in the middle of a change: try again"
	return r
}

// boundAdapter finds the adapter by address. Its name changes when it is bound, and is localized.
func (l *Look) boundAdapter(ctx context.Context) Result {
	adapters, err := l.Adapters(ctx)
	if err != nil {
		return adaptersUnread(err)
	}
	ip := l.Network.ManagementIP
	holders, obstacle := holding(adapters, single(ip))
	if len(holders) == 0 {
		return Fail(Missing, fmt.Sprintf("%s has management IP %s but %s", l.networkTitle(), ip, obstacle),
			"binding takes the address away for up to 25 s; if it stays away, check the adapter and DHCP")
	}
	for _, a := range holders {
		if matches(l.Needs.Interface, a.Name) {
			return Hold(fmt.Sprintf("%s holds %s", a.Name, ip))
		}
	}
	return Fail(Mismatch, fmt.Sprintf("%s is bound to %s (%s), not to %s", l.networkTitle(), holders[0].Name, ip, l.Needs.Interface), rebind).
		Expecting("%s is up and holds the management IP", l.Needs.Interface)
}

// namedAdapter is what is left of the interface setting when no adapter is known to be bound.
func (l *Look) namedAdapter(ctx context.Context) Result {
	if l.Needs.Interface == "" {
		return Result{}
	}
	adapters, err := l.Adapters(ctx)
	if err != nil {
		return adaptersUnread(err)
	}
	r := Fail(Missing, "no adapter that is up is named "+l.Needs.Interface, "check the adapter, or correct readiness.interface")
	if i := slices.IndexFunc(adapters, func(a hnsready.Adapter) bool { return a.Up && matches(l.Needs.Interface, a.Name) }); i >= 0 {
		r = Hold(adapters[i].Name + " is up")
	}
	return r.Expecting("%s is up", l.Needs.Interface)
}

func (l *Look) nodeIP(ctx context.Context) Result {
	adapters, err := l.Adapters(ctx)
	if err != nil {
		return adaptersUnread(err)
	}
	bound, _ := holding(adapters, single(l.Network.ManagementIP))
	if len(bound) == 0 && l.ran[Interface].blocked {
		return NotRun()
	} else if len(bound) == 0 {
		return l.nodeIPAnywhere(ctx)
	}
	want := describeIP(l.Needs.NodeIP)
	holders, obstacle := holding(bound, l.Needs.NodeIP)
	if len(holders) > 0 {
		return Hold(fmt.Sprintf("%s holds %s", holders[0].Name, want))
	}
	reason, remedy := Missing, "the address has not come back yet, or the configured node IP is out of date"
	if others, _ := holding(adapters, l.Needs.NodeIP); len(others) > 0 {
		reason, obstacle, remedy = Mismatch, "it is on "+others[0].Name, rebind
	}
	return Fail(reason, fmt.Sprintf("%s is bound to %s (%s); the node IP is %s but %s", l.networkTitle(), bound[0].Name, l.Network.ManagementIP, want, obstacle), remedy).
		Expecting("the bound adapter holds %s", want)
}

// nodeIPAnywhere is what is left of the nodeIP setting when no adapter is known to be bound.
func (l *Look) nodeIPAnywhere(ctx context.Context) Result {
	if !l.Needs.NodeIPGiven {
		return Result{}
	}
	adapters, err := l.Adapters(ctx)
	if err != nil {
		return adaptersUnread(err)
	}
	want := describeIP(l.Needs.NodeIP)
	holders, obstacle := holding(adapters, l.Needs.NodeIP)
	r := Fail(Missing, fmt.Sprintf("the node IP is %s but %s", want, obstacle),
		"making or deleting a network takes the address away for up to 25 s; if it stays away, check the adapter and DHCP")
	if len(holders) > 0 {
		r = Hold(fmt.Sprintf("%s holds %s", holders[0].Name, want))
	}
	return r.Expecting("an adapter that is up holds %s", want)
}

// holding returns the adapters with a usable address in want and, in case there
// is none, the reason.
func holding(adapters []hnsready.Adapter, want netip.Prefix) (holders []hnsready.Adapter, obstacle string) {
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

func describeIP(p netip.Prefix) string {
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

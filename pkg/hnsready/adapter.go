package hnsready

import (
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/hnsgate/hnsgate/internal/sys/text"
)

const rebind = "HNS bound the wrong adapter, and traffic would vanish: " +
	"name the right one to the network agent, then delete the network and restart the agent"

// onAdapters runs judge if the adapters could be read.
func onAdapters(s subject, judge func([]Adapter) Verdict) Verdict {
	if fault := s.facts.Adapters.Fault; fault != nil {
		v := unread("listing the adapters", fault)
		v.Remedy = "an adapter or its driver may be in the middle of a change: try again"
		return v
	}
	return judge(s.facts.Adapters.Value)
}

// boundAdapter finds the adapter by address. Its name changes when it is bound, and is localized.
func boundAdapter(s subject) Verdict {
	return onAdapters(s, func(adapters []Adapter) Verdict {
		ip := s.network.ManagementIP
		holders, obstacle := Holding(adapters, single(ip))
		if len(holders) == 0 {
			return Fail(Missing, fmt.Sprintf("%s has management IP %s but %s", s.title(), ip, obstacle),
				"binding takes the address away for up to 25 s; if it stays away, check the adapter and DHCP")
		}
		for _, a := range holders {
			if matches(s.Interface, a.Name) {
				return Hold(fmt.Sprintf("%s holds %s", a.Name, ip))
			}
		}
		seen := fmt.Sprintf("%s is bound to %s (%s), not to %s", s.title(), holders[0].Name, ip, s.Interface)
		return Fail(Mismatch, seen, rebind).Expecting(s.Interface + " is up and holds the management IP")
	})
}

// namedAdapter is what is left of Want.Interface when no adapter is known to be bound.
func namedAdapter(s subject) Verdict {
	if s.Interface == "" {
		return Verdict{}
	}
	return onAdapters(s, func(adapters []Adapter) Verdict {
		for _, a := range adapters {
			if a.Up && matches(s.Interface, a.Name) {
				return Hold(a.Name + " is up")
			}
		}
		return Fail(Missing, "no adapter that is up is named "+s.Interface,
			"check the adapter, or correct readiness.interface")
	}).Expecting(s.Interface + " is up")
}

func nodeIP(s subject) Verdict {
	return onAdapters(s, func(adapters []Adapter) Verdict {
		bound, _ := Holding(adapters, single(s.network.ManagementIP))
		if len(bound) == 0 && slices.Contains(s.Skip, CheckInterface) {
			return nodeIPAnywhere(s)
		} else if len(bound) == 0 { // the interface check has said so
			return notChecked
		}
		want := text.Address(s.NodeIP)
		holders, obstacle := Holding(bound, s.NodeIP)
		if len(holders) > 0 {
			return Hold(holders[0].Name + " holds " + want)
		}
		reason, remedy := Missing, "the address has not come back yet, or the configured node IP is out of date"
		if others, _ := Holding(adapters, s.NodeIP); len(others) > 0 {
			reason, obstacle, remedy = Mismatch, "it is on "+others[0].Name, rebind
		}
		seen := fmt.Sprintf("%s is bound to %s (%s); the node IP is %s but %s",
			s.title(), bound[0].Name, s.network.ManagementIP, want, obstacle)
		return Fail(reason, seen, remedy).Expecting("the bound adapter holds " + want)
	})
}

// nodeIPAnywhere is what is left of Want.NodeIP when no adapter is known to be bound.
func nodeIPAnywhere(s subject) Verdict {
	if s.NodeIPIsHint {
		return Verdict{}
	}
	if !s.NodeIP.IsValid() {
		return Fail(Invalid, "neither a network nor an address is named", "set Want.Network or Want.NodeIP")
	}
	want := text.Address(s.NodeIP)
	return onAdapters(s, func(adapters []Adapter) Verdict {
		holders, obstacle := Holding(adapters, s.NodeIP)
		if len(holders) > 0 {
			return Hold(holders[0].Name + " holds " + want)
		}
		return Fail(Missing, fmt.Sprintf("the node IP is %s but %s", want, obstacle),
			"making or deleting a network takes the address away for up to 25 s; "+
				"if it stays away, check the adapter and DHCP")
	}).Expecting("an adapter that is up holds " + want)
}

// matches tries pattern on an adapter's name and on the name it had before HNS bound it.
// It knows only *, since brackets and backslashes are ordinary in adapter names.
func matches(pattern, name string) bool {
	if pattern == "" {
		return true
	}
	plain := strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*")
	isMatch, _ := regexp.MatchString(`(?i)^(`+plain+`|vEthernet \(`+plain+`\)[ 0-9]*)$`, name) // or it is not UTF-8
	return isMatch
}

// Holding returns the adapters with a usable address in want and, in case there
// is none, the reason.
func Holding(adapters []Adapter, want netip.Prefix) (holders []Adapter, obstacle string) {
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

package hnsready

import (
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/hnsgate/hnsgate/internal/sys/text"
)

const rebind = "HNS is using the wrong adapter, so traffic would be lost: " +
	"configure the right one in flanneld or Calico, then delete the network and restart that agent"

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
		owners, obstacle := AdaptersWith(adapters, single(ip))
		if len(owners) == 0 {
			return Fail(Missing, fmt.Sprintf("%s has management IP %s but %s", s.title(), ip, obstacle),
				"HNS removes the address for up to 25 s while it binds the adapter; if it does not return, check DHCP")
		}
		for _, a := range owners {
			if matches(s.Interface, a.Name) {
				return Pass(fmt.Sprintf("%s has %s", a.Name, ip))
			}
		}
		seen := fmt.Sprintf("%s is bound to %s (%s), not to %s", s.title(), owners[0].Name, ip, s.Interface)
		return Fail(Mismatch, seen, rebind).Expecting(s.Interface + " is up and has the management IP")
	})
}

// namedAdapter checks Want.Interface by its name alone, when it is not known which adapter is bound.
func namedAdapter(s subject) Verdict {
	if s.Interface == "" {
		return Verdict{}
	}
	return onAdapters(s, func(adapters []Adapter) Verdict {
		for _, a := range adapters {
			if a.Up && matches(s.Interface, a.Name) {
				return Pass(a.Name + " is up")
			}
		}
		return Fail(Missing, "no adapter that is up is named "+s.Interface,
			"check the adapter, or correct readiness.interface")
	}).Expecting(s.Interface + " is up")
}

func nodeIP(s subject) Verdict {
	return onAdapters(s, func(adapters []Adapter) Verdict {
		bound, _ := AdaptersWith(adapters, single(s.network.ManagementIP))
		if len(bound) == 0 && slices.Contains(s.Skip, CheckInterface) {
			return nodeIPAnywhere(s)
		} else if len(bound) == 0 { // the interface check has said so
			return notChecked
		}
		want := text.Address(s.NodeIP)
		owners, obstacle := AdaptersWith(bound, s.NodeIP)
		if len(owners) > 0 {
			return Pass(owners[0].Name + " has " + want)
		}
		reason, remedy := Missing, "the address has not come back yet, or the configured node IP is out of date"
		if others, _ := AdaptersWith(adapters, s.NodeIP); len(others) > 0 {
			reason, obstacle, remedy = Mismatch, "it is on "+others[0].Name, rebind
		}
		seen := fmt.Sprintf("%s is bound to %s (%s); the node IP is %s but %s",
			s.title(), bound[0].Name, s.network.ManagementIP, want, obstacle)
		return Fail(reason, seen, remedy).Expecting("the bound adapter has " + want)
	})
}

// nodeIPAnywhere accepts Want.NodeIP on any adapter, when it is not known which one is bound.
func nodeIPAnywhere(s subject) Verdict {
	if s.NodeIPIsHint {
		return Verdict{}
	}
	if !s.NodeIP.IsValid() {
		return Fail(Invalid, "neither a network nor an address is named", "set Want.Network or Want.NodeIP")
	}
	want := text.Address(s.NodeIP)
	return onAdapters(s, func(adapters []Adapter) Verdict {
		owners, obstacle := AdaptersWith(adapters, s.NodeIP)
		if len(owners) > 0 {
			return Pass(owners[0].Name + " has " + want)
		}
		return Fail(Missing, fmt.Sprintf("the node IP is %s but %s", want, obstacle),
			"HNS removes the address for up to 25 s while it makes or deletes a network; "+
				"if it does not return, check the adapter and DHCP")
	}).Expecting("an adapter that is up has " + want)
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

// AdaptersWith returns the adapters with a usable address in want and, in case there
// is none, the reason.
func AdaptersWith(adapters []Adapter, want netip.Prefix) (owners []Adapter, obstacle string) {
	obstacle = "no adapter has it"
	for _, a := range adapters {
		for _, addr := range a.Addrs {
			switch {
			case !want.Contains(addr.IP):
			case !a.Up:
				obstacle = fmt.Sprintf("its adapter %s is down", a.Name)
			case addr.Flaw != "":
				obstacle = fmt.Sprintf("it is %s on %s", addr.Flaw, a.Name)
			default:
				owners = append(owners, a)
			}
		}
	}
	return owners, obstacle
}

func single(ip netip.Addr) netip.Prefix { return netip.PrefixFrom(ip, ip.BitLen()) }

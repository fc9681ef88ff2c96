package hnsready

import (
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/hnsgate/hnsgate/internal/sys/text"
)

// Adapter is a network adapter of the host.
type Adapter struct {
	Name  string
	Up    bool
	Addrs []Address
}

// Address is an IP address on an adapter.
type Address struct {
	IP netip.Addr
	// Flaw is "tentative", "duplicate" or "invalid" if the address cannot be used.
	Flaw string
}

// AdaptersWith returns the adapters with a usable address in want and, in case there is none, the reason.
func AdaptersWith(adapters []Adapter, want netip.Prefix) (owners []Adapter, obstacle string) {
	obstacle = "no adapter has it"
	for _, a := range adapters {
		for _, addr := range a.Addrs {
			switch {
			case !want.Contains(addr.IP):
				continue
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

// rebind is the remedy for a network on the wrong adapter.
const rebind = "HNS is using the wrong adapter, so traffic would be lost: " +
	"configure the right one in flanneld or Calico, then delete the network and restart that agent"

// onAdapters runs judge if the adapters can be read.
func (l *look) onAdapters(judge func([]Adapter) Verdict) Verdict {
	adapters, err := l.adapters()
	if err != nil {
		v := unread("listing the adapters", err)
		v.Remedy = "an adapter or its driver may be in the middle of a change: try again"
		return v
	}
	return judge(adapters)
}

// boundAdapter finds the adapter by address. Its name changes when it is bound, and is localized.
func (l *look) boundAdapter() Verdict {
	return l.onAdapters(func(adapters []Adapter) Verdict {
		ip := l.found.ManagementIP
		owners, obstacle := AdaptersWith(adapters, single(ip))
		if len(owners) == 0 {
			return Fail(Missing, fmt.Sprintf("%s has management IP %s but %s", l.title(), ip, obstacle),
				"HNS removes the address for up to 25 s while it binds the adapter; if it does not return, check DHCP")
		}
		for _, a := range owners {
			if matches(l.Interface, a.Name) {
				return Pass(fmt.Sprintf("%s has %s", a.Name, ip))
			}
		}
		seen := fmt.Sprintf("%s is bound to %s (%s), not to %s", l.title(), owners[0].Name, ip, l.Interface)
		return Fail(Mismatch, seen, rebind).expecting(l.Interface + " is up and has the management IP")
	})
}

// namedAdapter checks Want.Interface by its name alone, when it is not known which adapter is bound.
func (l *look) namedAdapter() Verdict {
	if l.Interface == "" {
		return Verdict{}
	}
	return l.onAdapters(func(adapters []Adapter) Verdict {
		for _, a := range adapters {
			if a.Up && matches(l.Interface, a.Name) {
				return Pass(a.Name + " is up")
			}
		}
		return Fail(Missing, "no adapter that is up is named "+l.Interface,
			"check the adapter, or correct readiness.interface")
	}).expecting(l.Interface + " is up")
}

func (l *look) nodeIP() Verdict {
	return l.onAdapters(func(adapters []Adapter) Verdict {
		bound, _ := AdaptersWith(adapters, single(l.found.ManagementIP))
		if len(bound) == 0 && slices.Contains(l.Skip, CheckInterface) {
			return l.nodeIPAnywhere()
		}
		if len(bound) == 0 {
			// The check of the interface has already said that no adapter has the management IP.
			return notChecked
		}
		want := text.Address(l.NodeIP)
		owners, obstacle := AdaptersWith(bound, l.NodeIP)
		if len(owners) > 0 {
			return Pass(owners[0].Name + " has " + want)
		}
		reason := Missing
		remedy := "the address has not come back yet, or the configured node IP is out of date"
		others, _ := AdaptersWith(adapters, l.NodeIP)
		if len(others) > 0 {
			reason = Mismatch
			obstacle = "it is on " + others[0].Name
			remedy = rebind
		}
		seen := fmt.Sprintf("%s is bound to %s (%s); the node IP is %s but %s",
			l.title(), bound[0].Name, l.found.ManagementIP, want, obstacle)
		return Fail(reason, seen, remedy).expecting("the bound adapter has " + want)
	})
}

// nodeIPAnywhere accepts Want.NodeIP on any adapter, when it is not known which one is bound.
func (l *look) nodeIPAnywhere() Verdict {
	if l.NodeIPIsHint || !l.NodeIP.IsValid() {
		return Verdict{}
	}
	want := text.Address(l.NodeIP)
	return l.onAdapters(func(adapters []Adapter) Verdict {
		owners, obstacle := AdaptersWith(adapters, l.NodeIP)
		if len(owners) > 0 {
			return Pass(owners[0].Name + " has " + want)
		}
		return Fail(Missing, fmt.Sprintf("the node IP is %s but %s", want, obstacle),
			"HNS removes the address for up to 25 s while it makes or deletes a network; "+
				"if it does not return, check the adapter and DHCP")
	}).expecting("an adapter that is up has " + want)
}

// matches tries pattern on an adapter's name and on the name it had before HNS bound it.
// It knows only *, since brackets and backslashes are ordinary in adapter names.
func matches(pattern, name string) bool {
	if pattern == "" {
		return true
	}
	plain := strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*")
	isMatch, err := regexp.MatchString(`(?i)^(`+plain+`|vEthernet \(`+plain+`\)[ 0-9]*)$`, name)
	if err != nil {
		// The pattern is not UTF-8, so no adapter has that name.
		return false
	}
	return isMatch
}

// single returns the range that has just this address.
func single(ip netip.Addr) netip.Prefix { return netip.PrefixFrom(ip, ip.BitLen()) }

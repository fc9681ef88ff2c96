package gate

import (
	"context"
	"fmt"
	"net/netip"
	"regexp"
	"strings"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/sys/nic"
	"github.com/hnsgate/hnsgate/internal/sys/text"
)

const rebind = "HNS is using the wrong adapter, so traffic would be lost: " +
	"configure the right one in flanneld or Calico, then delete the network and restart that agent"

func (r *reader) adapters(ctx context.Context) {
	r.Network.Adapters.Ask(func() ([]nic.Adapter, error) {
		return answer.Limited(ctx, r.limits.ForRead(), r.subject.Host.Adapters)
	})
}

// onAdapters runs judge if the adapters could be read.
func onAdapters(r Reading, judge func([]nic.Adapter) Verdict) Verdict {
	if fault := r.Network.Adapters.Fault; fault != nil {
		v := unread("listing the adapters", fault)
		v.Remedy = "an adapter or its driver may be in the middle of a change: try again"
		return v
	}
	if !r.Network.Adapters.Asked {
		return notChecked
	}
	return judge(r.Network.Adapters.Value)
}

// boundAdapter finds the adapter by address. Its name changes when it is bound, and is localized.
func boundAdapter(r Reading) Verdict {
	return onAdapters(r, func(adapters []nic.Adapter) Verdict {
		ip := r.PodNetwork().ManagementIP
		owners, obstacle := nic.With(adapters, single(ip))
		if len(owners) == 0 {
			return Fail(Missing, fmt.Sprintf("%s has management IP %s but %s", r.title(), ip, obstacle),
				"HNS removes the address for up to 25 s while it binds the adapter; if it does not return, check DHCP")
		}
		for _, a := range owners {
			if matches(r.Needs.Interface, a.Name) {
				return Pass(fmt.Sprintf("%s has %s", a.Name, ip))
			}
		}
		seen := fmt.Sprintf("%s is bound to %s (%s), not to %s", r.title(), owners[0].Name, ip, r.Needs.Interface)
		return Fail(Mismatch, seen, rebind).Expecting(r.Needs.Interface + " is up and has the management IP")
	})
}

// namedAdapter checks Needs.Interface by its name alone, when it is not known which adapter is bound.
func namedAdapter(r Reading) Verdict {
	if r.Needs.Interface == "" {
		return Verdict{}
	}
	return onAdapters(r, func(adapters []nic.Adapter) Verdict {
		for _, a := range adapters {
			if a.Up && matches(r.Needs.Interface, a.Name) {
				return Pass(a.Name + " is up")
			}
		}
		return Fail(Missing, "no adapter that is up is named "+r.Needs.Interface,
			"check the adapter, or correct readiness.interface")
	}).Expecting(r.Needs.Interface + " is up")
}

func nodeIP(r Reading) Verdict {
	return onAdapters(r, func(adapters []nic.Adapter) Verdict {
		bound, _ := nic.With(adapters, single(r.PodNetwork().ManagementIP))
		if len(bound) == 0 && r.Needs.Skips(CheckInterface) {
			return nodeIPAnywhere(r)
		} else if len(bound) == 0 { // the interface check has said so
			return notChecked
		}
		want := text.Address(r.Needs.NodeIP)
		owners, obstacle := nic.With(bound, r.Needs.NodeIP)
		if len(owners) > 0 {
			return Pass(owners[0].Name + " has " + want)
		}
		reason, remedy := Missing, "the address has not come back yet, or the configured node IP is out of date"
		if others, _ := nic.With(adapters, r.Needs.NodeIP); len(others) > 0 {
			reason, obstacle, remedy = Mismatch, "it is on "+others[0].Name, rebind
		}
		seen := fmt.Sprintf("%s is bound to %s (%s); the node IP is %s but %s",
			r.title(), bound[0].Name, r.PodNetwork().ManagementIP, want, obstacle)
		return Fail(reason, seen, remedy).Expecting("the bound adapter has " + want)
	})
}

// nodeIPAnywhere accepts Needs.NodeIP on any adapter, when it is not known which one is bound.
func nodeIPAnywhere(r Reading) Verdict {
	if !r.Needs.NodeIPGiven {
		return Verdict{}
	}
	want := text.Address(r.Needs.NodeIP)
	return onAdapters(r, func(adapters []nic.Adapter) Verdict {
		owners, obstacle := nic.With(adapters, r.Needs.NodeIP)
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

func single(ip netip.Addr) netip.Prefix { return netip.PrefixFrom(ip, ip.BitLen()) }

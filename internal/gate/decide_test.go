package gate_test

import (
	"context"
	"fmt"
	"net/netip"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/internal/gate/boot"
	"github.com/hnsgate/hnsgate/internal/hns"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// situation is what a pod finds on a Calico node, and how far its wait has got.
type situation struct {
	gate.Reading
	gate.Progress
}

// A fact is one way in which a situation differs from a ready node.
type fact = func(*situation)

var (
	bootTime = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	silence  = answer.FaultOf(context.DeadlineExceeded)
)

// readyNode has the network "a", and no evidence of the clean-up.
func readyNode() *situation {
	ip := netip.MustParseAddr("192.0.2.10")
	s := new(situation)
	s.HasHNS = true
	s.History.Clock.BootedThen = bootTime
	s.History.Clock.BootedNow = bootTime
	s.Needs = gate.Needs{Network: "Calico", Boot: true, RemadeByADD: true, EndpointOn: []hnsready.Type{hnsready.Overlay}}
	s.Network.Networks = answer.From([]hnsready.Network{{ID: "a", Name: "Calico", Type: hnsready.Overlay, ManagementIP: ip}}, nil)
	s.Network.Adapters = answer.From([]hnsready.Adapter{{Name: "Ethernet", Up: true, Addrs: []hnsready.Address{{IP: ip}}}}, nil)
	s.Network.Endpoints = answer.From([]hns.Endpoint{{NetworkID: "a"}}, nil)
	s.Boot.Asked = true
	return s
}

func withNetworkID(id string) fact {
	return func(s *situation) {
		s.Network.Networks.Value[0].ID = id
		s.Network.Endpoints.Value[0].NetworkID = id
	}
}

func startUpRuns(start int64) fact {
	return func(s *situation) {
		s.Cleanup = boot.Cleanup{State: boot.ToCome, Why: "RKE2 runs", Start: time.Unix(start, 0)}
	}
}

func startUpIsOver(start int64) fact {
	return func(s *situation) { s.Cleanup = boot.Cleanup{State: boot.Over, Start: time.Unix(start, 0)} }
}

func markedAgo(ago time.Duration) fact {
	return func(s *situation) { s.Cleanup = boot.Cleanup{State: boot.Over, Ago: ago} }
}

func skips(check string) fact {
	return func(s *situation) { s.Needs.Skip = append(s.Needs.Skip, check) }
}

func failedInThisWait(check hnsready.Check) fact {
	return func(s *situation) {
		s.Failure = hnsready.Verdict{Check: check, State: hnsready.Fails, Seen: "it failed"}
	}
}

// facts are the words of the stories below.
var facts = map[string]fact{
	// These describe the node.
	"ready":       func(*situation) {},
	"network-b":   withNetworkID("b"),
	"unbound":     func(s *situation) { s.Network.Networks.Value[0].ManagementIP = netip.Addr{} },
	"no-address":  func(s *situation) { s.Network.Adapters.Value = nil },
	"link-local":  func(s *situation) { s.Network.Adapters.Value[0].Addrs[0].IP = netip.MustParseAddr("169.254.1.2") },
	"no-network":  func(s *situation) { s.Network.Networks.Value = nil },
	"no-endpoint": func(s *situation) { s.Network.Endpoints.Value = nil },
	"unconfirmed": func(s *situation) { s.Network.IsUnconfirmed = true },
	"hns-down":    func(s *situation) { s.Network.Networks = answer.From[[]hnsready.Network](nil, hns.ErrDown) },
	"no-file": func(s *situation) {
		s.Files = gate.File{Path: "a file", Fault: &answer.Fault{Kind: answer.Absent, Text: "absent"}}
	},
	"no-plugin": func(s *situation) {
		s.Plugin = gate.File{Path: "calico", Fault: &answer.Fault{Kind: answer.Absent, Text: "absent"}}
	},
	"unwritable":    func(s *situation) { s.History.IsUnwritable = true },
	"linux":         func(s *situation) { s.HasHNS = false },
	"old-marker":    func(s *situation) { s.Cleanup = boot.Cleanup{State: boot.ToCome, Why: "an old marker"} },
	"abandonable":   func(s *situation) { s.Cleanup.MayBeAbandoned = true },
	"marked-now":    markedAgo(0),
	"marked-44s":    markedAgo(44 * time.Second),
	"marked-45s":    markedAgo(45 * time.Second),
	"start-1":       startUpRuns(1),
	"start-2":       startUpRuns(2),
	"start-1-over":  startUpIsOver(1),
	"start-2-over":  startUpIsOver(2),
	"used-before":   func(s *situation) { s.Boot.Value = boot.Record{ID: "a", Boot: 1} },
	"other-before":  func(s *situation) { s.Boot.Value = boot.Record{ID: "z", Boot: 1} },
	"marked-before": func(s *situation) { s.Boot.Value.Marker = true },
	"used-now":      func(s *situation) { s.Boot.Value = boot.Record{ID: "a", Boot: bootTime.UnixNano()} },

	// These are reads that get no answer.
	"slow-hns":      func(s *situation) { s.Network.Networks = answer.Of[[]hnsready.Network]{Asked: true, Fault: silence} },
	"slow-endpoint": func(s *situation) { s.Network.Endpoints.Fault = silence },
	"slow-adapters": func(s *situation) { s.Network.Adapters.Fault = silence },
	"slow-state":    func(s *situation) { s.Boot.Fault = silence },
	"slow-file":     func(s *situation) { s.Files = gate.File{Path: "a share", Fault: silence} },
	"slow-evidence": func(s *situation) {
		s.Cleanup = boot.Cleanup{}
		s.CleanupIsSilent = true
		s.Boot = answer.Of[boot.Record]{}
	},

	// These describe the config.
	"bgp":            func(s *situation) { s.Needs.Type = hnsready.L2Bridge },
	"vxlan":          func(s *situation) { s.Needs.Type = hnsready.Overlay },
	"bridged":        func(s *situation) { s.Network.Networks.Value[0].Type = hnsready.L2Bridge },
	"other-subnet":   func(s *situation) { s.Needs.Subnet = netip.MustParsePrefix("10.1.0.0/24") },
	"link":           func(s *situation) { s.Needs.Link = "absent" },
	"flannel":        func(s *situation) { s.Needs.RemadeByADD = false },
	"sdn":            func(s *situation) { s.Needs = gate.Needs{Network: "Calico", Type: s.Needs.Type, MadeByADD: true} },
	"not-enforced":   func(s *situation) { s.Needs.IsNotEnforced = true },
	"skip-boot":      skips("boot"),
	"skip-network":   skips("network"),
	"skip-endpoint":  skips("endpoint"),
	"skip-interface": skips("interface"),

	// These describe the pod's wait.
	"timeout":       func(s *situation) { s.TimeIsUp = true },
	"observing":     func(s *situation) { s.StartsAnyway = true },
	"reload":        func(s *situation) { s.EndedForReload = true },
	"after-plugin":  func(s *situation) { s.PluginHasRun = true },
	"was-unbound":   failedInThisWait(hnsready.CheckManagementIP),
	"lacked-a-file": failedInThisWait(gate.CheckFiles),

	"lacked-endpoint": failedInThisWait(hnsready.CheckEndpoint),
	"got-an-error": func(s *situation) {
		failedInThisWait(hnsready.CheckHNS)(s)
		s.Failure.Reason = hnsready.Unreadable
	},
}

// play returns the last decision of a story, which begins an hour after the boot. Its parts are separated by commas.
// Each is the facts of one look, or a time that passes. In a time that is "watched", the last look is taken every 15 s.
func play(story string) gate.Decision {
	var d gate.Decision
	var lastLook string
	uptime := time.Hour
	look := func() {
		s := situationOf(lastLook)
		s.History.Clock.Uptime = uptime
		s.History.Notes = d.Notes
		d = gate.Decide(gate.Judge(s.Reading), s.Progress)
	}
	for part := range strings.SplitSeq(story, ", ") {
		length, isWatched := strings.CutSuffix(part, " watched")
		pause, err := time.ParseDuration(length)
		switch {
		case err != nil:
			lastLook = part
			look()
		case isWatched:
			for end := uptime + pause; uptime < end; {
				uptime = min(uptime+15*time.Second, end)
				look()
			}
		default:
			uptime += pause
		}
	}
	return d
}

// situationOf returns a ready node with these facts.
func situationOf(words string) *situation {
	s := readyNode()
	for word := range strings.FieldsSeq(words) {
		facts[word](s)
	}
	return s
}

var actionNames = map[gate.Action]string{gate.Wait: "wait", gate.Start: "start", gate.GiveUp: "give up"}

// summary is the action, the check that is its cause, and each check that is waived.
func summary(d gate.Decision) string {
	words := strings.TrimSpace(fmt.Sprint(actionNames[d.Action], " ", d.Cause.Check))
	for _, v := range d.Waived {
		if v.Failed() {
			words += ", fail " + string(v.Check)
		} else {
			words += ", warn " + string(v.Check)
		}
	}
	return words
}

func TestDecide(t *testing.T) {
	for _, tc := range []struct{ rule, story, want string }{
		{"a ready node starts the pod", "ready", "start"},
		{"a check that fails holds it", "unbound", "wait management-ip"},
		{"at the timeout it gives up", "unbound timeout", "give up management-ip"},
		{"also on a network that has passed", "ready, no-file timeout", "give up files"},
		{"unless the operator wants it started", "unbound timeout observing", "start management-ip"},
		{"the first failure is the cause", "no-file unbound", "wait files"},
		{"a failure says more than a silence", "slow-file unbound", "wait management-ip"},
		{"of two silences the first is the cause", "slow-file slow-hns", "wait files"},

		{"an old marker shows a leftover", "old-marker", "wait boot"},
		{"so does an ID of an earlier boot", "used-before", "wait boot"},
		{"but not once the clean-up is over", "used-before marked-now", "start"},
		{"nor after it was accepted in this boot", "marked-now, used-before", "start"},
		{"nor if only the state file remembers that", "old-marker used-now", "start"},
		{"which does not vouch for another network", "network-b old-marker used-now", "wait boot"},
		{"a network that has appeared in this boot is none", "no-network, old-marker", "start"},
		{"however many looks have seen it since", "no-network, slow-evidence, old-marker", "start"},
		{"unless its absence was in doubt", "no-network unconfirmed, old-marker", "wait boot"},
		{"a marker that was idle in the last boot shows nothing", "old-marker abandonable other-before", "start"},
		{"one that was written then does", "old-marker abandonable other-before marked-before", "wait boot"},
		{"so does one of which nothing is known", "old-marker abandonable", "wait boot"},
		{"and one that no uninstaller leaves", "old-marker other-before", "wait boot"},
		{"a running start-up may delete any network", "ready, start-1", "wait boot"},
		{"once its clean-up is over it stays over", "start-1-over, start-1", "start"},
		{"but not for the next start", "start-1-over, start-2", "wait boot"},
		{"a host without an address is told that first", "old-marker link-local", "wait interface"},

		{"a leftover holds pods for 10 minutes", "old-marker, 9m59s, old-marker", "wait boot"},
		{"and no longer", "old-marker, 10m, old-marker", "start, warn boot"},
		{"so does a running start-up", "start-1, 10m, start-1", "start, warn boot"},
		{"counted from its first sign", "start-1 slow-hns, 10m, start-1", "start, warn boot"},
		{"also if the state folder is slow", "start-1 slow-state, 10m, start-1 slow-state", "start, warn boot"},
		{"and whichever network comes", "start-1, 10m, start-1 network-b", "start, warn boot"},
		{"the hold does not come back when the start-up ends", "start-1, 10m, old-marker", "start, warn boot"},
		{"nor when it was out of sight", "ready, start-1, 10m, ready, start-1", "start, warn boot"},
		{"a new start gets a hold of its own", "start-1, 1h, start-2", "wait boot"},
		{"so does another leftover", "network-b old-marker, 1h, used-before", "wait boot"},
		{"a hold that cannot be timed is not begun", "old-marker unwritable", "start, warn boot"},
		{"nor is one for a running start-up", "start-1 unwritable", "start, warn boot"},

		{"if the evidence is slow, a hold stands", "old-marker, slow-evidence timeout", "give up boot"},
		{"so it does if the state folder is slow", "old-marker, slow-state timeout", "give up boot"},
		{"and it still ends after 10 minutes", "old-marker, 10m, slow-evidence", "start, warn boot"},
		{"a running start-up stands too", "ready, start-1 slow-hns, slow-evidence timeout", "give up boot"},
		{"and so does a pass", "old-marker, marked-now, slow-evidence", "start, warn boot"},
		{"a clean-up that is over needs no state folder", "start-1, start-1-over slow-state", "start"},
		{"nor does a running start-up", "start-1 slow-state timeout", "give up boot"},
		{"with no earlier result the pod waits", "slow-evidence", "wait boot"},
		{"as it does for another network", "ready, network-b slow-state", "wait boot"},
		{"and starts at its timeout", "slow-evidence timeout", "start boot"},

		{"a slow HNS holds the pod", "ready, slow-hns", "wait hns"},
		{"it starts at its timeout if the network has passed in this boot", "ready, slow-hns timeout", "start hns"},
		{"or if HNS has just shown it", "slow-endpoint timeout", "start endpoint"},
		{"but not if HNS has never answered", "slow-hns, 1h, slow-hns timeout", "give up hns"},
		{"nor if the network has failed since", "ready, unbound, 9m59s, slow-hns timeout", "give up hns"},
		{"unless that was 10 minutes ago", "ready, unbound, 10m, slow-hns timeout", "start hns"},
		{"or has been mended", "unbound, slow-endpoint, slow-hns timeout", "start hns"},
		{"or was another network's", "no-address, network-b slow-adapters timeout", "start interface"},
		{"or that of a check which is now skipped", "no-address, skip-interface, slow-hns timeout", "start hns"},
		{"an error of HNS does not undo a pass", "ready, hns-down, slow-hns timeout", "start hns"},
		{"but it stands for the wait that got it", "ready, hns-down, slow-hns got-an-error timeout", "give up hns"},
		{"as any failure does on a node without notes", "unwritable slow-endpoint lacked-endpoint timeout", "give up endpoint"},
		{"each check's failure stands", "no-address, hns-down, slow-adapters timeout", "give up interface"},
		{"also that of a leftover", "old-marker, 9m59s, slow-hns timeout", "give up hns"},
		{"until its hold ends", "old-marker, 9m, old-marker, 1m, slow-hns timeout", "start hns"},
		{"and that of a loss", "ready, no-network, 44s, slow-hns timeout", "give up hns"},
		{"until that hold ends", "ready, no-network, 45s, slow-hns timeout", "start hns"},
		{"a running start-up holds the pod", "ready, start-1 slow-hns timeout", "give up hns"},
		{"for 10 minutes", "ready, start-1 slow-hns, 10m, start-1 slow-hns timeout", "start hns"},
		{"unless the boot check is skipped", "ready, start-1 skip-boot slow-hns timeout", "start hns"},
		{"or its clean-up is over", "ready, start-1 slow-hns, start-1-over slow-hns timeout", "start hns"},
		{"a wait that was cut short starts no pod", "ready, slow-hns timeout reload", "give up hns"},
		{"the last failure says more than a query that was cut off", "unbound, slow-hns was-unbound timeout", "give up management-ip"},
		{"but it holds no pod once another has seen it pass", "ready, slow-hns was-unbound timeout", "start hns"},
		{"a file that never answers starts the pod at its timeout", "slow-file timeout", "start files"},
		{"also beside a slow HNS", "ready, slow-file slow-hns timeout", "start files"},
		{"and whatever an earlier pod has found", "no-file, slow-file timeout", "start files"},
		{"but not if it was missing in this wait", "slow-file lacked-a-file timeout", "give up files"},

		{"a network that the start-up has yet to make holds pods", "no-network, 9m59s watched, no-network", "wait network"},
		{"after 10 minutes the real plugin may make it", "no-network, 10m watched, no-network", "start, fail network"},
		{"a running start-up gets as long", "ready, no-network start-1, 5m watched, no-network start-1", "wait network"},
		{"from its start, however old the loss is", "no-network, 10m watched, no-network start-1", "wait network"},
		{"the start-up gets 45 s after its clean-up", "ready, no-network, 40s, no-network marked-44s", "wait network"},
		{"and no more", "ready, no-network, 41s, no-network marked-45s", "start, warn network"},
		{"counted from the first sign of that", "no-network start-1-over, 45s, no-network start-1-over", "start, fail network"},
		{"of each start", "start-1-over, 1h, no-network start-2-over, 44s, no-network start-2-over", "wait network"},
		{"or from a marker that is written again", "marked-45s, 1h, no-network marked-now, 44s, no-network marked-44s", "wait network"},
		{"and not from the start", "start-1, 1m, no-network start-1-over, 44s, no-network start-1-over", "wait network"},
		{"also while the evidence is slow", "no-network marked-now, 45s, no-network slow-evidence", "start, fail network"},
		{"but no loss holds pods for over 10 minutes", "no-network, 10m watched, no-network marked-now", "start, fail network"},
		{"a later loss holds pods for 10 s", "ready, no-network marked-45s, 9s, no-network marked-45s", "wait network"},
		{"and then the real plugin makes it", "ready, no-network marked-45s, 10s, no-network marked-45s", "start, warn network"},
		{"with no sign of the start-up, that takes 45 s", "ready, no-network, 44s, no-network", "wait network"},
		{"but not longer", "ready, no-network, 45s, no-network", "start, warn network"},
		{"even if an old marker says that it may come", "ready, no-network old-marker, 45s, no-network old-marker", "start, warn network"},
		{"the host's endpoint is treated alike", "ready, no-endpoint, 45s, no-endpoint", "start, warn endpoint"},
		{"so is a network of the wrong type", "ready, vxlan bridged, 45s, vxlan bridged", "start, warn network"},
		{"which under BGP stays a fault", "ready, bgp, 45s, bgp", "start, fail network"},
		{"unlike one that is missing", "ready, bgp no-network, 45s, bgp no-network", "start, warn network"},
		{"what the real plugin has not made stays a fault", "ready, no-network, 45s, no-network after-plugin, no-network", "start, fail network"},
		{"letting pods through is no pass", "no-endpoint marked-45s, 10s, no-endpoint marked-45s, no-endpoint marked-45s", "start, fail endpoint"},
		{"nor is a leftover whose hold ran out", "old-marker, 10m, old-marker, no-network marked-45s, 10s, no-network marked-45s", "start, fail network"},
		{"which does not undo an earlier pass", "ready, start-1, no-network marked-45s, 10s, no-network marked-45s", "start, warn network"},
		{"nor is a look that skips the network", "no-network skip-network, no-network, 45s, no-network", "wait network"},
		{"each loss has its own time", "ready, no-network, 45s, no-plugin, no-network", "wait network"},
		{"also if the endpoint is skipped", "ready, no-network, 45s, skip-endpoint, no-network", "wait network"},
		{"a loss that nobody has seen for over 45 s is timed anew", "ready, no-network, 46s, no-network", "wait network"},
		{"also after another failure", "ready, no-network, 30s, hns-down, 30s, no-endpoint", "wait endpoint"},
		{"but not after silence", "ready, no-network, 30s, slow-hns, 30s, no-network", "start, warn network"},
		{"nor while the real plugin ran", "ready, no-network, 45s, no-network, 2m, no-network after-plugin", "start, fail network"},
		{"nor once that has had its chance", "ready, no-network, 45s, no-network after-plugin, 2m, no-network", "start, fail network"},
		{"and only once", "ready, no-network, 46s, no-network, 5m, no-network", "start, warn network"},
		{"after 5 minutes it is forgotten", "ready, no-network, 46s, no-network, 5m1s, no-network", "wait network"},
		{"a loss that cannot be timed counts from the boot", "no-network unwritable", "start, fail network"},

		{"no other failure is left to the real plugin", "ready, unbound, 45s, unbound", "wait management-ip"},
		{"nor is another subnet", "ready, other-subnet, 45s, other-subnet", "wait subnet"},
		{"nor a Linux link", "linux link unwritable", "wait network"},
		{"flannel makes no network", "ready, flannel no-network, 45s, flannel no-network", "wait network"},
		{"a network that only ADD makes holds no pod", "sdn no-network", "start, warn network"},
		{"unless it has the wrong type", "bgp sdn", "wait network"},
	} {
		t.Run(tc.rule, func(t *testing.T) {
			if got := summary(play(tc.story)); got != tc.want {
				t.Errorf("%s: got %q, want %q", tc.story, got, tc.want)
			}
		})
	}
}

func TestWhatAnOperatorIsTold(t *testing.T) {
	const handedOver = "no-network, 10m watched, "
	for _, tc := range []struct{ name, story, want string }{
		{"that a ready node is", "ready", "ready"},
		{"when a hold ends", "old-marker, 1m, old-marker", "(an old marker); pods are held for the agent's start-up, until 01:10:00 UTC at most"},
		{"nothing of a hold that is not enforced", "old-marker not-enforced", "(an old marker)"},
		{"what a running start-up may do", "start-1 not-enforced", "boot: HNS network Calico may still be deleted: RKE2 runs"},
		{"that a result is old", "old-marker, slow-state not-enforced", "was last found to be left over, and reading the state folder got no answer"},
		{"how long a loss has lasted", handedOver + "30s, no-network", "has lasted for 10m30s, so the real plugin is left to make it"},
		{"no time that is not known", "no-network unwritable", "does not exist, so the real plugin is left to make it"},
		{"a loss before a silence", handedOver + "no-network slow-file", "so the real plugin is left to make it"},
		{"what holds pods before what does not", handedOver + "no-network no-plugin", "plugin: absent"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			if got := play(tc.story).Fault().String(); !strings.HasSuffix(got, tc.want) {
				t.Errorf("got %q, want it to end in %q", got, tc.want)
			}
		})
	}
}

func TestWhatGoesIntoTheStateFile(t *testing.T) {
	for _, tc := range []struct {
		name, story string
		want        boot.Record
	}{
		{"a network that is accepted", "ready", boot.Record{ID: "a", Boot: bootTime.UnixNano()}},
		{"whether the marker was written", "marked-now", boot.Record{ID: "a", Boot: bootTime.UnixNano(), Marker: true}},
		{"nothing that it already has", "used-now", boot.Record{}},
		{"nothing if it could not be read", "marked-now slow-state", boot.Record{}},
		{"nothing on a node without notes", "unwritable", boot.Record{}},
		{"no leftover that holds pods", "old-marker", boot.Record{}},
		{"nor one that was not judged", "old-marker link-local", boot.Record{}},
		{"a leftover that pods may use, as of an earlier boot", "old-marker, 10m, old-marker", boot.Record{ID: "a"}},
		{"unless the file names it", "used-before, 10m, used-before", boot.Record{}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			if got := play(tc.story).Record; got != tc.want {
				t.Errorf("got %+v, want %+v", got, tc.want)
			}
		})
	}
}

// Otherwise every ADD would write them, and could undo what another process has just noted.
func TestWhatIsNotedOfAReadyNodeStaysTheSame(t *testing.T) {
	for _, look := range []string{"ready", "marked-45s", "start-1-over"} {
		t.Run(look, func(t *testing.T) {
			first := play(look).Notes
			if later := play(look + ", 1s, " + look).Notes; !reflect.DeepEqual(later, first) {
				t.Errorf("got %+v, and before that %+v", later, first)
			}
		})
	}
}

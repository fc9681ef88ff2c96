package gate_test

import (
	"context"
	"fmt"
	"net/netip"
	"testing"
	"time"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/internal/gate/boot"
	"github.com/hnsgate/hnsgate/internal/hns"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// situation is a Calico node an hour after its boot, and a pod's wait on it.
type situation struct {
	gate.Reading
	gate.Progress
}

func readyNode() *situation {
	ip, s := netip.MustParseAddr("192.0.2.10"), new(situation)
	s.HasHNS, s.History.Uptime = true, time.Hour
	s.Needs = gate.Needs{Network: "Calico", Boot: true, RemadeByADD: true, EndpointOn: []hnsready.Type{hnsready.Overlay}}
	s.Network.Networks = answer.From([]hnsready.Network{{ID: "a", Name: "Calico", Type: hnsready.Overlay, ManagementIP: ip}}, nil)
	s.Network.Adapters = answer.From([]hnsready.Adapter{{Name: "Ethernet", Up: true, Addrs: []hnsready.Address{{IP: ip}}}}, nil)
	s.Network.Endpoints = answer.From([]hns.Endpoint{{NetworkID: "a"}}, nil)
	s.Boot.Asked = true
	return s
}

func TestDecide(t *testing.T) {
	type fact = func(*situation)
	silence := answer.FaultOf(context.DeadlineExceeded)
	var (
		timeIsUp     = func(s *situation) { s.TimeIsUp = true }
		startsAnyway = func(s *situation) { s.StartsAnyway = true }
		reload       = func(s *situation) { s.TimeIsUp, s.EndedForReload = true, true }
		passedBefore = func(s *situation) { s.History.Passed, s.History.AcceptedID = true, "a" }
		unwritable   = func(s *situation) { s.History.IsUnwritable = true }

		unbound      = func(s *situation) { s.Network.Networks.Value[0].ManagementIP = netip.Addr{} }
		leftover     = func(s *situation) { s.Cleanup = boot.Cleanup{State: boot.ToCome, Why: "an old marker"} }
		startUpRuns  = func(s *situation) { s.Cleanup = boot.Cleanup{State: boot.ToCome, Why: "RKE2", Start: time.Unix(1, 0)} }
		slowHNS      = func(s *situation) { s.Network.Networks.Value, s.Network.Networks.Fault = nil, silence }
		slowEndpoint = func(s *situation) { s.Network.Endpoints.Fault = silence }
		slowEvidence = func(s *situation) { s.CleanupIsSilent = true }
		slowState    = func(s *situation) { s.Boot.Fault = silence }
		slowFile     = func(s *situation) { s.Files = gate.File{Path: "a share", Fault: silence} }
		wasUnbound   = func(s *situation) {
			s.Failure = gate.Named(hnsready.Fail(hnsready.Missing, "none", ""), hnsready.CheckManagementIP, "")
			s.History.Failed = hnsready.CheckManagementIP
		}
	)
	heldFor := func(d time.Duration) fact {
		return func(s *situation) { s.History.Hold = boot.Hold{NetworkID: "a", Since: time.Hour - d} }
	}
	lostFor := func(d time.Duration) fact {
		return func(s *situation) { s.Network.Networks.Value, s.History.LostFor = nil, d }
	}
	cleanedUp := func(ago time.Duration) fact {
		return func(s *situation) { s.Cleanup = boot.Cleanup{State: boot.Over, Ago: ago} }
	}
	failed := func(ago time.Duration) fact {
		return func(s *situation) { s.History.Failed, s.History.FailedAgo = hnsready.CheckNetwork, ago }
	}
	for _, tc := range []struct {
		rule  string
		facts []fact
		want  string // the action, and the check that does not pass
	}{
		{"a ready node starts the pod", nil, "start "},
		{"a check that fails holds it", []fact{unbound}, "wait management-ip"},
		{"at the timeout it gives up", []fact{unbound, timeIsUp}, "give up management-ip"},
		{"unless the operator wants it started", []fact{unbound, timeIsUp, startsAnyway}, "start management-ip"},

		{"a leftover holds pods", []fact{leftover}, "wait boot"},
		{"for 10 minutes", []fact{leftover, heldFor(599 * time.Second)}, "wait boot"},
		{"and no longer", []fact{leftover, heldFor(10 * time.Minute)}, "start "},
		{"a hold that cannot be timed is not begun", []fact{leftover, unwritable}, "start "},
		{"a new start of RKE2 gets a hold of its own", []fact{startUpRuns, heldFor(time.Hour)}, "wait boot"},

		{"if the evidence is slow, a hold stands", []fact{slowEvidence, heldFor(time.Minute), timeIsUp}, "give up boot"},
		{"so it does if the state folder is slow", []fact{slowState, heldFor(time.Minute), timeIsUp}, "give up boot"},
		{"and it still ends after 10 minutes", []fact{slowEvidence, heldFor(10 * time.Minute)}, "start "},
		{"a pass stands too", []fact{slowEvidence, passedBefore}, "start "},
		{"with no earlier result the pod waits", []fact{slowEvidence}, "wait boot"},
		{"and starts at its timeout", []fact{slowEvidence, timeIsUp}, "start boot"},

		{"a slow HNS holds the pod", []fact{slowHNS, passedBefore}, "wait hns"},
		{"it starts at its timeout if the network has passed in this boot", []fact{slowHNS, passedBefore, timeIsUp}, "start hns"},
		{"or if HNS has just shown it", []fact{slowEndpoint, timeIsUp}, "start endpoint"},
		{"but not if it has never passed", []fact{slowHNS, timeIsUp}, "give up hns"},
		{"nor if it has failed since", []fact{slowHNS, passedBefore, failed(time.Minute), timeIsUp}, "give up hns"},
		{"unless that was 10 minutes ago", []fact{slowHNS, passedBefore, failed(10 * time.Minute), timeIsUp}, "start hns"},
		{"nor while a start-up runs", []fact{slowHNS, passedBefore, startUpRuns, timeIsUp}, "give up hns"},
		{"nor if a file is slow too", []fact{slowHNS, passedBefore, slowFile, timeIsUp}, "give up files"},
		{"nor if the wait was cut short", []fact{slowHNS, passedBefore, reload}, "give up hns"},
		{"the last failure says more than a query that was cut off", []fact{slowHNS, wasUnbound, timeIsUp}, "give up management-ip"},

		{"a network that the start-up has yet to make holds pods", []fact{lostFor(9 * time.Minute)}, "wait network"},
		{"after 10 minutes the real plugin may make it", []fact{lostFor(10 * time.Minute)}, "start "},
		{"the start-up gets 45 s after its clean-up", []fact{lostFor(40 * time.Second), cleanedUp(44 * time.Second)}, "wait network"},
		{"and no more", []fact{lostFor(41 * time.Second), cleanedUp(45 * time.Second)}, "start "},
		{"a later loss holds pods for 10 s", []fact{lostFor(9 * time.Second), cleanedUp(time.Hour)}, "wait network"},
		{"and then the real plugin makes it", []fact{lostFor(10 * time.Second), cleanedUp(time.Hour)}, "start "},
		{"with no sign of the start-up, that takes 45 s", []fact{lostFor(44 * time.Second), passedBefore}, "wait network"},
		{"but not longer", []fact{lostFor(45 * time.Second), passedBefore}, "start "},
	} {
		s := readyNode()
		for _, fact := range tc.facts {
			fact(s)
		}
		d := gate.Decide(gate.Judge(s.Reading), s.Progress)
		action := map[gate.Action]string{gate.Wait: "wait", gate.Start: "start", gate.GiveUp: "give up"}[d.Action]
		if got := fmt.Sprint(action, " ", d.Cause.Check); got != tc.want {
			t.Errorf("%s: got %q, want %q: %+v", tc.rule, got, tc.want, d)
		}
	}
}

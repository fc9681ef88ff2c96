package gate

import (
	"time"

	"github.com/hnsgate/hnsgate/internal/netconf"
)

const (
	// LookLimit is the time for a look that is not part of a wait, and for the confirmation.
	LookLimit = 2 * time.Second
	// minRead is the time that a read gets although the deadline is near or past.
	minRead = 500 * time.Millisecond
	// An ADD ends its wait within a second of its timeout. Its reads may overrun by
	// this much, which leaves lastRead for each of those that are still to come.
	overrun  = 700 * time.Millisecond
	lastRead = 40 * time.Millisecond
	// With the negotiation of a CNI version, it may overrun by this much.
	startOverrun = 950 * time.Millisecond
	// An ADD that only observes adds 2 s at most. These bound its look, and its look plus the confirmation.
	observedLook  = 1400 * time.Millisecond
	observedTotal = 1800 * time.Millisecond
	// stateLimit bounds a read or write in the state folder. If that hangs, the state counts as lost.
	stateLimit = time.Second
)

// Limits say how far a look goes.
type Limits struct {
	Deadline time.Time
	Latest   time.Time // if it is set, no read gets minRead past this
	// PerQuery, if set, moves Deadline on for as long as HNS answers each query in this time.
	PerQuery time.Duration
	// PastFailures goes on after a check has failed.
	PastFailures bool
	// MayPostponeV2 says that another look follows if this one fails, and that HNS's v2 API can be left to it.
	MayPostponeV2 bool
}

// PerQuery returns the limits of a look at every check, which gives HNS this long for each query.
func PerQuery(perQuery time.Duration) Limits {
	return Limits{Deadline: time.Now().Add(perQuery), PerQuery: perQuery, PastFailures: true}
}

func onlyObserves(c netconf.Config) bool { return c.DelegateOnTimeout && c.Timeout == 0 }

// LimitsOfADD returns the limits for each look of an ADD.
func LimitsOfADD(c netconf.Config, began time.Time) Limits {
	if onlyObserves(c) {
		return Limits{Deadline: began.Add(observedLook), Latest: began.Add(observedLook)}
	}
	return Limits{
		Deadline: began.Add(max(c.Timeout, overrun)), Latest: began.Add(c.Timeout + overrun), MayPostponeV2: true,
	}
}

// StartBy returns when an ADD must start the real plugin at the latest.
func StartBy(c netconf.Config, began time.Time) time.Time {
	if onlyObserves(c) {
		return began.Add(observedTotal)
	}
	return began.Add(c.Timeout + startOverrun)
}

// ConfirmLimit returns the time for the confirmation of an ADD. used is the time it has taken so far.
func ConfirmLimit(c netconf.Config, used time.Duration) time.Duration {
	if onlyObserves(c) {
		return observedTotal - used
	}
	return LookLimit
}

// forRead returns the time that one read gets now.
func (l Limits) forRead() time.Duration {
	limit := max(time.Until(l.Deadline), minRead)
	if l.Latest.IsZero() {
		return limit
	}
	return min(limit, max(time.Until(l.Latest), lastRead))
}

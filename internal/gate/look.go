package gate

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/gate/boot"
	"github.com/hnsgate/hnsgate/internal/hns"
	"github.com/hnsgate/hnsgate/internal/sys/debug"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// Machine is the node. Its methods return when their context ends.
type Machine interface {
	boot.Machine
	HasHNS() bool
	Networks(ctx context.Context, name string) ([]hnsready.Network, error)
	EndpointsOn(ctx context.Context, networkID, name string) ([]hns.Endpoint, error)
	Adapters(context.Context) ([]hnsready.Adapter, error)
}

// Subject is what a look is taken at: some needs, on a machine.
type Subject struct {
	Machine Machine
	Needs   Needs
	// Source is the config that the needs come from, as the caller has just read it.
	Source File
}

// Look is all checks, run once. Taking one leaves no note: see [Record].
type Look struct {
	Verdicts
	Reading Reading
	turn    turn
}

// isBorrowed reports whether the look's answers are another waiter's.
func (l Look) isBorrowed() bool { return l.turn.borrowed != nil }

// Verdict returns the cause of the [Decision] about l alone.
func (l Look) Verdict() hnsready.Verdict { return Decide(l, Progress{}).Cause }

// Ready reports whether a pod may go on.
func (l Look) Ready() bool { return l.Verdict().Ready() }

// Fault returns what an operator should be told about l alone. Pods may go on in spite of it.
func (l Look) Fault() hnsready.Verdict { return Decide(l, Progress{}).Fault() }

// Look reads the node in stages, and judges it.
func (s Subject) Look(ctx context.Context, limits Limits) Look {
	look := s.look(ctx, limits, Answers{})
	turn := look.turn
	shares := limits.Shares
	limits.Shares = false
	if look.isBorrowed() && !look.Verdict().Failed() {
		look = s.look(ctx, limits, Answers{})
	}
	// While HNS took its time, the files may have changed. Keep what it said, and read the rest again.
	if look.Reading.Slowest() > Grace && !look.Verdict().Failed() && ctx.Err() == nil {
		known := look.Reading.Answers
		known.Network.Adapters = answer.Of[[]hnsready.Adapter]{}
		look = s.look(ctx, limits, known)
	}
	if shares && !look.isBorrowed() {
		turn.end(s.Machine, look)
	}
	var results []string // without what the checks saw, which can quote a file
	for _, v := range look.Verdicts {
		results = append(results, string(v.Check)+" "+cmp.Or(string(v.Reason), "ok"))
	}
	debug.Printf("look: %s", strings.Join(results, ", "))
	return look
}

// reader fills in a Reading. Without a machine it reads nothing, and the checks judge what is there.
type reader struct {
	Reading
	machine Machine
	limits  Limits
	turn    turn
}

func (s Subject) look(ctx context.Context, limits Limits, known Answers) Look {
	r := &reader{machine: s.Machine, limits: limits}
	r.Reading = Reading{Needs: s.Needs, HasHNS: s.Machine.HasHNS(), Source: s.Source, Answers: known}
	var look Look
	for v := range r.verdicts(ctx) {
		look = Look{Verdicts: append(look.Verdicts, v), Reading: r.Reading, turn: r.turn}
		if v.Failed() && limits.stopsAt(v.Check) && !look.waives(v.Check) {
			break
		}
	}
	look.Reading = r.Reading
	look.turn = r.turn
	return look
}

// waives reports whether a check that fails holds no pod.
func (l Look) waives(check hnsready.Check) bool {
	return Decide(l, Progress{}).Waived.Of(check).Check == check
}

// Grace is how far past its deadline a look may run.
const Grace = time.Second

// Limits say how far a look goes.
type Limits struct {
	Deadline time.Time
	// PerRead, if set, is the least time that each read gets, whatever the deadline.
	PerRead time.Duration
	// PastFailures goes on after a check has failed.
	PastFailures bool
	// PastFiles goes on after a file has failed. That is mostly a symptom, and the network says more.
	PastFiles bool
	// Shares lets the look rely on another's that has failed, and others on this one.
	Shares bool
}

// PerRead returns the limits of a look at every check, which gives each read this long.
func PerRead(limit time.Duration) Limits { return Limits{PerRead: limit, PastFailures: true} }

// stopsAt reports whether a look ends when this check holds the pod.
func (l Limits) stopsAt(check hnsready.Check) bool {
	if l.PastFiles && slices.Contains(fileChecks, check) {
		return false
	}
	return !l.PastFailures
}

// ForRead returns the time that one read gets now. It takes only a part of the grace, so that one which
// hangs leaves time for the next, and no check is blamed for the time that another has used up.
func (l Limits) ForRead() time.Duration {
	const leastRead = 40 * time.Millisecond // enough for a file, or a quiet HNS
	untilDeadline := max(time.Until(l.Deadline), 0)
	graceLeft := min(time.Until(l.Deadline.Add(Grace)), Grace)
	return max(untilDeadline+graceLeft*2/3, leastRead, l.PerRead)
}

package gate

import (
	"cmp"
	"context"
	"strings"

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

// Look is one run of the checks, as far as its [Limits] allow. It changes no notes: [Record] does that.
type Look struct {
	Verdicts
	Reading Reading
	turn    turn
}

// isBorrowed reports whether the look's answers are another waiter's.
func (l Look) isBorrowed() bool {
	return l.turn.borrowed != nil
}

// Verdict returns the cause of the [Decision] about l alone.
func (l Look) Verdict() hnsready.Verdict {
	return Decide(l, Progress{}).Cause
}

// Ready reports whether a pod may go on.
func (l Look) Ready() bool {
	return l.Verdict().Ready()
}

// Fault returns what an operator should be told about l alone. Pods may go on in spite of it.
func (l Look) Fault() hnsready.Verdict {
	return Decide(l, Progress{}).Fault()
}

// Look reads the node in stages, and judges it.
func (s Subject) Look(ctx context.Context, limits Limits) Look {
	look := s.read(ctx, limits, Answers{})
	turn := look.turn
	alone := limits
	alone.Shares = false

	// Only its own look lets a pod start.
	if look.isBorrowed() && !look.Verdict().Failed() {
		look = s.read(ctx, alone, Answers{})
	}
	// While HNS took its time, the files may have changed. Keep what it said, and read the rest again.
	wasSlow := look.Reading.Slowest() > Grace
	if wasSlow && !look.Verdict().Failed() && ctx.Err() == nil {
		known := look.Reading.Answers
		known.Network.Adapters = answer.Of[[]hnsready.Adapter]{}
		look = s.read(ctx, alone, known)
	}
	if limits.Shares && !look.isBorrowed() {
		turn.end(s.Machine, look)
	}
	debug.Printf("look: %s", look.results())
	return look
}

// read runs the checks once, and asks nothing that is already known.
func (s Subject) read(ctx context.Context, limits Limits, known Answers) Look {
	r := &reader{
		Reading: Reading{Needs: s.Needs, HasHNS: s.Machine.HasHNS(), Source: s.Source, Answers: known},
		machine: s.Machine,
		limits:  limits,
	}
	r.run(ctx)
	return r.look()
}

// results lists the checks with their reasons. It leaves out what they saw, which can quote a file.
func (l Look) results() string {
	var results []string
	for _, v := range l.Verdicts {
		results = append(results, string(v.Check)+" "+cmp.Or(string(v.Reason), "ok"))
	}
	return strings.Join(results, ", ")
}

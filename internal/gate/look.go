package gate

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/hnsgate/hnsgate/internal/fspath"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// steps is the order of a look. Each step adds the verdicts of the checks that apply.
var steps = []func(*look, context.Context){
	(*look).source,
	(*look).files,
	(*look).subnetFile,
	(*look).nodename,
	(*look).network, // hnsready's checks, from hns to endpoint
	(*look).plugin,
}

type look struct {
	gate   *Gate
	survey bool // go on after a failing check
	Report
}

func (g *Gate) look(ctx context.Context, survey bool) Report {
	l := look{gate: g, survey: survey, Report: Report{Config: g.Config, Needs: g.Config.Needs()}}
	for _, step := range steps {
		if step(&l, ctx); l.over() {
			break
		}
	}
	return l.Report
}

func (l *look) over() bool { return !l.survey && !l.Verdict().Ready() }

func (l *look) add(v hnsready.Verdict) {
	if !l.skips(v.Check) {
		l.Verdicts = append(l.Verdicts, v)
	}
}

func (l *look) skips(check hnsready.Check) bool { return slices.Contains(l.Config.Skip, check) }

// judge adds a verdict that holds unless err says what was seen instead.
func (l *look) judge(check hnsready.Check, expected, seen string, err error, remedy string) {
	v := hnsready.Verdict{Check: check, State: hnsready.Holds, Expected: expected, Seen: seen}
	if err != nil {
		v.State, v.Seen, v.Remedy, v.Err = hnsready.Fails, fspath.Describe(err), remedy, err
	}
	l.add(v)
}

// diskGrace lets a look still read its files after a hung HNS has used up its time.
const diskGrace = 100 * time.Millisecond

// bounded gives up on read, which cannot be cancelled, soon after ctx ends. A
// file can be on a share that hangs.
func bounded[T any](ctx context.Context, what string, read func() (T, error)) (T, error) {
	var (
		value, none T
		err         error
		done        = make(chan struct{})
	)
	go func() {
		defer close(done)
		value, err = read()
	}()
	select {
	case <-done:
		return value, err
	case <-ctx.Done():
	}
	select {
	case <-done:
		return value, err
	case <-time.After(diskGrace):
		return none, fmt.Errorf("reading %s got no answer: %w", what, ctx.Err())
	}
}

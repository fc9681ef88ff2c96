package gate

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/gate/boot"
	"github.com/hnsgate/hnsgate/internal/hns"
	"github.com/hnsgate/hnsgate/internal/sys/debug"
	"github.com/hnsgate/hnsgate/internal/sys/files"
	"github.com/hnsgate/hnsgate/internal/sys/lock"
	"github.com/hnsgate/hnsgate/internal/sys/nic"
)

// Host is the node, as far as the checks of a network need it. Its methods return when their context ends.
type Host interface {
	HasHNS() bool
	Networks(ctx context.Context, name string) ([]hns.Network, error)
	EndpointsOn(ctx context.Context, networkID, name string) ([]hns.Endpoint, error)
	Adapters(context.Context) ([]nic.Adapter, error)
}

// Machine is a [Host] that also remembers, and whose waiters share a lock.
type Machine interface {
	Host
	boot.Machine
	lock.Locker
}

// Subject is what a look is taken at: some needs, on a host.
type Subject struct {
	Host  Host
	Boot  boot.Machine // if it is nil, nothing is known of this boot or the last
	Needs Needs
	// Source is the config that the needs come from, as the caller has just read it.
	Source File
}

// Look is all checks, run once. Taking one only reads: see [Record].
type Look struct {
	Verdicts
	Reading Reading
}

// Ready reports whether a pod may go on.
func (l Look) Ready() bool { return l.Verdict().Ready() }

// NotStarted returns l as it is after this error from starting the real plugin.
func (l Look) NotStarted(err error) Look {
	l.Reading.StartFault = files.FaultOf(err)
	l.Verdicts = Verdicts{pluginIsThere(l.Reading).For(CheckPlugin)}
	return l
}

// Look reads the node in stages, and judges it.
func (s Subject) Look(ctx context.Context, limits Limits) Look {
	look := s.look(ctx, limits, NetworkReading{})
	// While HNS took its time, the files may have changed. Keep what it said, and read the rest again.
	if look.Reading.Slowest() > Grace && !look.Verdict().Failed() && ctx.Err() == nil {
		known := look.Reading.Network
		known.Adapters = answer.Of[[]nic.Adapter]{}
		look = s.look(ctx, limits, known)
	}
	debug.Print(outline(look.Verdicts))
	return look
}

// reader fills in a Reading.
type reader struct {
	Reading
	subject Subject
	limits  Limits
}

func (s Subject) look(ctx context.Context, limits Limits, known NetworkReading) Look {
	r := &reader{Reading{Needs: s.Needs, HasHNS: s.Host.HasHNS(), Source: s.Source, Network: known}, s, limits}
	read := func(row row) {
		if row.read != nil {
			row.read(r, ctx)
		}
	}
	var verdicts Verdicts
	for v := range r.verdicts(read) {
		verdicts = append(verdicts, v)
		if v.Failed() && !limits.PastFailures {
			break
		}
	}
	return Look{verdicts, r.Reading}
}

// outline is a look for [debug]. It leaves out what the checks saw, which can quote a file.
type outline Verdicts

func (o outline) String() string {
	results := make([]string, len(o))
	for i, v := range o {
		results[i] = fmt.Sprint(v.Check, " ", cmp.Or(v.Reason, "ok"))
	}
	return "look: " + strings.Join(results, ", ")
}

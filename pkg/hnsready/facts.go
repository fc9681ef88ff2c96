package hnsready

import (
	"cmp"
	"context"
	"iter"
	"slices"

	"github.com/hnsgate/hnsgate/internal/answer"
)

// Facts are what a look has read of a host, including errors and timeouts. They can be saved as JSON.
// Each says whether it was Asked, and has a Value or a Fault.
type Facts struct {
	Networks  answer.Of[[]Network]
	Leftover  answer.Of[struct{}] // its Fault is what Want.Leftover returned
	Adapters  answer.Of[[]Adapter]
	Endpoints answer.Of[[]Endpoint] // those with the name of the host's own endpoint
}

// Read works like [Inspect], and stores in f what it reads. It does not read again what f already has.
func (f *Facts) Read(ctx context.Context, host Host, want Want) iter.Seq[Verdict] {
	return f.walk(want, func(what input) {
		switch what {
		case networks:
			f.Networks.Ask(func() ([]Network, error) { return host.Networks(ctx, want.Network) })
		case leftover:
			f.Leftover.Ask(func() (none struct{}, err error) { return none, want.Leftover(ctx, f.Network(want)) })
		case adapters:
			f.Adapters.Ask(func() ([]Adapter, error) { return host.Adapters(ctx) })
		case endpoints:
			f.Endpoints.Ask(func() ([]Endpoint, error) { return host.Endpoints(ctx, want.Network+"_ep") })
		}
	})
}

// Judge runs the checks on f, and reads nothing. One whose facts were not read is Unknown.
func (f Facts) Judge(want Want) Verdicts { return slices.Collect(f.walk(want, func(input) {})) }

// Network returns the wanted network, or of several the first of the right type. It is zero if there is none.
func (f Facts) Network(want Want) (found Network) {
	for _, n := range f.Networks.Value {
		if n.Name == want.Network && !found.Is(want.Type) {
			found = n
		}
	}
	return found
}

// input is one of the facts.
type input int

const (
	networks input = iota
	leftover
	adapters
	endpoints
)

func (f Facts) has(what input) bool {
	return [...]bool{f.Networks.Asked, f.Leftover.Asked, f.Adapters.Asked, f.Endpoints.Asked}[what]
}

// unread is the verdict on a query that gave no value.
func unread(what string, fault *answer.Fault) Verdict {
	v := Fail(Unreadable, what+" failed: "+fault.Text,
		"see Get-Service hns and the System event log, and that the Containers feature is installed")
	v.Err = cmp.Or(fault.Unwrap(), error(fault))
	switch fault.Kind {
	case answer.Silence:
		v.Reason, v.Seen = NoAnswer, what+" got no answer"
		v.Remedy = "the service is hung or overloaded: if that lasts, drain the node, " +
			"and then run Restart-Service hns, which cuts off running pods, or reboot"
	case answer.Denied:
		v.Remedy = "run as administrator"
	case answer.Down:
		v.Remedy = "see Get-Service hns; after a crash Windows restarts it within about two minutes"
	}
	return v
}

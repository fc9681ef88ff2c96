package gate

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/gate/boot"
	"github.com/hnsgate/hnsgate/internal/hns"
	"github.com/hnsgate/hnsgate/internal/netconf"
	"github.com/hnsgate/hnsgate/internal/sys/debug"
	"github.com/hnsgate/hnsgate/internal/sys/files"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// After staleAfter, what a look read ahead of HNS may no longer be true.
const staleAfter = time.Second

// Look is all checks, run once. Taking one only reads: see [Record].
type Look struct {
	hnsready.Verdicts
	Reading Reading
	Config  netconf.Config // after following the source, if that could be read
}

// Ready reports whether a pod may go on.
func (l Look) Ready() bool { return l.Verdict().Ready() }

// IsOnlySlow reports whether nothing but a timeout keeps the node from being ready, and there is evidence
// for the network: HNS has just shown a good one or, if HNS itself is silent, one has passed in this boot.
func (l Look) IsOnlySlow() bool {
	if !l.Verdict().Silent() {
		return false
	}
	networkPasses, onlyHNSIsSilent := l.Of(hnsready.CheckHNS).Ready(), true
	for _, v := range l.Verdicts {
		switch v.Check {
		case hnsready.CheckHNS, hnsready.CheckEndpoint:
		case hnsready.CheckBoot: // it may be a leftover
			networkPasses = networkPasses && v.Ready()
		default:
			onlyHNSIsSilent = onlyHNSIsSilent && !v.Silent()
		}
	}
	return networkPasses || onlyHNSIsSilent && l.Reading.Pass.Passed
}

// NotStarted returns l with the plugin check failed by an error from starting the real plugin.
func (l Look) NotStarted(err error) Look {
	l.Reading.StartFault = files.FaultOf(err)
	l.Verdicts = Judge(l.Reading)
	return l
}

// Look reads the node in stages, and judges it.
func (s Subject) Look(ctx context.Context, limits Limits) Look {
	r := reader{subject: s, limits: limits}
	look := r.look(ctx)
	mayBeStale := look.Reading.Slowest() > staleAfter && !look.Verdict().Failed()
	if mayBeStale && ctx.Err() == nil {
		facts := look.Reading.Network
		// Keep what HNS said, which is the newest, and read the rest again.
		r = reader{subject: s, limits: r.limits}
		r.Network = hnsready.Facts{Networks: facts.Networks, Endpoints: facts.Endpoints}
		look = r.look(ctx)
	}
	debug.Print(outline(look.Verdicts))
	return look
}

// outline is a look for [debug]. It leaves out what the checks saw, which can quote a file.
type outline hnsready.Verdicts

func (o outline) String() string {
	results := make([]string, len(o))
	for i, v := range o {
		results[i] = fmt.Sprint(v.Check, " ", cmp.Or(v.Reason, "ok"))
	}
	return "look: " + strings.Join(results, ", ")
}

// Slowest returns the longest that a query to HNS took.
func (r Reading) Slowest() time.Duration {
	return max(r.Network.Networks.Took, r.Network.Endpoints.Took)
}

// reader fills in a Reading.
type reader struct {
	Reading
	subject   Subject
	limits    Limits
	hasFailed bool
}

func (r *reader) look(ctx context.Context) Look {
	r.Needs, r.HasHNS = r.subject.Needs, r.subject.Machine.HasHNS()
	var verdicts hnsready.Verdicts
	for _, s := range table {
		s.read(r, ctx)
		verdicts = append(verdicts, s.verdicts(r.Reading)...)
		r.hasFailed = verdicts.Verdict().Failed()
		if r.hasFailed && !r.limits.PastFailures {
			break
		}
	}
	return Look{verdicts, r.Reading, r.subject.Config}
}

// askHNS runs a query. With Limits.PerQuery, each answer extends the deadline.
func askHNS[T any](ctx context.Context, r *reader, query func(context.Context) (T, error)) (T, error) {
	value, err := answer.Limited(ctx, r.limits.forRead(), query)
	later := time.Now().Add(r.limits.PerQuery)
	if err == nil && !r.hasFailed && r.limits.PerQuery > 0 && later.After(r.limits.Deadline) {
		r.limits.Deadline = later
	}
	return value, err
}

// A reader is the machine's [hnsready.Host], within the limits.

func (r *reader) Networks(ctx context.Context, name string) ([]hnsready.Network, error) {
	// For a network that is not ready, v2 takes up to three more calls, just when the agent needs HNS.
	// Postpone them only until the network has passed in this boot. After that, postponing would delay every
	// pod of a node where only v2 shows it, and v1 alone would fail a pod that a timeout of v2 lets through.
	query := r.subject.Machine.Networks
	if r.limits.MayPostponeV2 && !boot.HasPassed(r.subject.Machine, name) {
		query = r.subject.Machine.QuickNetworks
	}
	return askHNS(ctx, r, func(ctx context.Context) ([]hnsready.Network, error) { return query(ctx, name) })
}

func (r *reader) Endpoints(ctx context.Context, name string) (endpoints []hnsready.Endpoint, err error) {
	found, err := askHNS(ctx, r, func(ctx context.Context) ([]hns.Endpoint, error) {
		return r.subject.Machine.EndpointsOn(ctx, r.PodNetwork().ID, name)
	})
	for _, e := range found {
		endpoints = append(endpoints, hnsready.Endpoint{Name: e.Name, NetworkID: e.NetworkID})
	}
	return endpoints, err
}

func (r *reader) Adapters(ctx context.Context) ([]hnsready.Adapter, error) {
	return answer.Limited(ctx, r.limits.forRead(), r.subject.Machine.Adapters)
}

package survey

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"time"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/containerd"
	"github.com/hnsgate/hnsgate/internal/hns"
	"github.com/hnsgate/hnsgate/internal/sys/files"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// Pods are those that the runtime has attached in this boot.
type Pods struct {
	List []Pod
	// Fault is why the records, or what a pod has, could not be read. What was last known of it then stands.
	Fault *answer.Fault `json:",omitzero"`
}

// Sighting is what a source last said of a pod's endpoint. It is empty if that is not known.
type Sighting string

// The sightings.
const (
	Found  Sighting = "found"
	Absent Sighting = "absent"
)

// Pod is one sandbox, and what the node has of it.
type Pod struct {
	containerd.Record
	// V1 and V2 are what HNS's two APIs say. When one finds the endpoint, the other's "absent" is forgotten.
	V1, V2   Sighting     `json:",omitzero"`
	Endpoint hns.Endpoint `json:",omitzero"` // as it was last seen
	// NetworkIsGone is whether both APIs lack the network of that endpoint.
	NetworkIsGone bool `json:",omitzero"`
	// AddressTaken and Shadowed are whether another local endpoint, or a remote one, has its address.
	// Only the list of all endpoints shows that.
	AddressTaken, Shadowed bool   `json:",omitzero"`
	MissingLink            string `json:",omitzero"` // on Linux, where there is no HNS

	MissingSince time.Time `json:",omitzero"`
	// MayBeDeleting is whether a CNI plugin was still running when it was first missed. A DEL removes the endpoint first.
	MayBeDeleting bool `json:",omitzero"`

	// NotRunning is whether the runtime has no such sandbox running. Only that of a missed pod is asked after.
	NotRunning bool `json:",omitzero"`

	askedV1     time.Time
	wasSeenByV2 bool
}

// isMissed is less than cut off: a source misses what the pod needs, and none has it.
func (p Pod) isMissed() bool {
	return p.MissingLink != "" || p.NetworkIsGone || (p.V1 == Absent || p.V2 == Absent) && p.V1 != Found && p.V2 != Found
}

// readPods reads the records first. One is written after its endpoint is made,
// so a pod in the middle of ADD is not seen.
func (s *Surveyor) readPods(ctx context.Context, n Node) Pods {
	pods, err := s.readRecords(ctx, n.Gate.Needs.Network)
	facts := n.Gate.Network
	switch {
	case err != nil:
		return Pods{s.last.Pods.List, files.FaultOf(err)}
	case len(pods) == 0:
		return Pods{}
	case !n.Gate.HasHNS:
		findLinks(pods, facts.Adapters)
		return Pods{s.askRuntime(ctx, s.settle(ctx, n, pods)), facts.Adapters.Fault}
	case facts.Networks.Fault != nil:
		return Pods{pods, facts.Networks.Fault}
	}
	c := census{Surveyor: s}
	if s.Thorough {
		c.listV1(ctx, pods)
	}
	c.askV2(ctx, pods)
	c.askV1(ctx, pods)
	c.findNetworks(ctx, pods, facts.Networks.Value)
	pods = s.askRuntime(ctx, s.settle(ctx, n, pods)) // so that a pod that is gone or on its way out costs no list
	c.listForTheRest(ctx, pods)
	return Pods{pods, answer.FaultOf(c.err)}
}

// readRecords returns the pods with what was last known of each.
func (s *Surveyor) readRecords(ctx context.Context, usualNetwork string) (pods []Pod, err error) {
	known, last := map[string]containerd.Record{}, map[string]Pod{}
	for _, p := range s.last.Pods.List {
		known[p.Path], last[p.Sandbox] = p.Record, p
	}
	dir, clock := filepath.Join(filepath.Dir(s.Machine.StateDir()), "results"), s.Machine.Clock()
	records, err := answer.Within(ctx, s.Patience, func() ([]containerd.Record, error) {
		return containerd.ReadRecords(dir, clock, known)
	})
	for _, r := range records {
		p := last[r.Sandbox]
		p.Record = r
		p.Network = cmp.Or(r.Network, usualNetwork)
		pods = append(pods, p)
	}
	return pods, err
}

// askRuntime asks about a missed pod at once, and then now and again.
func (s *Surveyor) askRuntime(ctx context.Context, pods []Pod) []Pod {
	isDue := func(p Pod) bool {
		return p.isMissed() && (p.MissingSince.After(s.askedRuntime) || time.Since(s.askedRuntime) > slowInterval)
	}
	if s.Crictl == "" || !slices.ContainsFunc(pods, isDue) {
		return pods
	}
	s.askedRuntime = time.Now()
	sandboxes, err := containerd.Crictl{Path: s.Crictl, Starter: s.Machine}.Sandboxes(ctx)
	for i := 0; i < len(pods) && err == nil; i++ {
		pods[i].NotRunning = pods[i].isMissed() && !sandboxes[pods[i].Sandbox].IsRunning()
	}
	return pods
}

// ReadAgain asks afresh what the node has of one pod. Nothing that was known of it counts.
func ReadAgain(ctx context.Context, m Machine, old Pod, patience time.Duration) (Pod, error) {
	pods := []Pod{{Record: old.Record, Endpoint: hns.Endpoint{ID: old.Endpoint.ID}, wasSeenByV2: old.wasSeenByV2}}
	if !m.HasHNS() {
		links, err := answer.Limited(ctx, patience, m.Adapters)
		findLinks(pods, answer.From(links, err))
		return pods[0], err
	}
	c := census{Surveyor: &Surveyor{Machine: m, Patience: patience}}
	c.askV2(ctx, pods)
	c.askV1(ctx, pods)
	c.listForTheRest(ctx, pods)
	c.findNetworks(ctx, pods, nil)
	return pods[0], c.err
}

func findLinks(pods []Pod, links answer.Of[[]hnsready.Adapter]) {
	exists := map[string]bool{}
	for _, link := range links.Value {
		exists[link.Name] = true
	}
	for i := 0; i < len(pods) && links.Known(); i++ {
		p := &pods[i]
		p.MissingLink = ""
		if j := slices.IndexFunc(p.HostLinks, func(name string) bool { return !exists[name] }); j >= 0 {
			p.MissingLink = p.HostLinks[j]
		}
	}
}

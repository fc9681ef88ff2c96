package survey

import (
	"cmp"
	"context"
	"net/netip"
	"path/filepath"
	"slices"
	"time"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/containerd"
	"github.com/hnsgate/hnsgate/internal/files"
	"github.com/hnsgate/hnsgate/internal/hns"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// Pods are those that the runtime has attached in this boot.
type Pods struct {
	List []Pod
	// Fault is why the records, or what a pod has, could not be read. What was last known of it then stands.
	Fault *answer.Fault `json:",omitzero"`
}

// Sighting is what a source last said of a pod's endpoint or, on Linux, its link. It is empty if that is not known.
type Sighting string

// The sightings.
const (
	Found      Sighting = "found"
	NoEndpoint Sighting = "no-endpoint"
	NoNetwork  Sighting = "no-network" // the endpoint is there, and its network is not
)

// Pod is one sandbox, and what HNS has of it.
type Pod struct {
	containerd.Record
	V1          Sighting
	MissingLink string `json:",omitzero"`
	// AddressTaken and Shadowed are whether another local endpoint, or a remote one, has its address.
	AddressTaken, Shadowed bool `json:",omitzero"`

	MissingSince time.Time `json:",omitzero"`
	// MayBeDeleting is whether a CNI plugin was still running when it was first missed. A DEL removes the endpoint first.
	MayBeDeleting bool `json:",omitzero"`
}

func (s *Surveyor) readPods(ctx context.Context, n Node) Pods {
	pods, err := s.readRecords(ctx)
	if err != nil {
		return Pods{s.last.Pods.List, files.FaultOf(err)}
	}
	// The records are read first. One is written after its endpoint is made, so a pod in the middle of ADD is not seen.
	switch {
	case len(pods) == 0:
	case !n.Gate.HasHNS:
		return Pods{s.settle(ctx, n, byLinks(pods, n.Gate.Network.Adapters)), n.Gate.Network.Adapters.Fault}
	case n.Gate.Network.Networks.Fault != nil:
		return Pods{pods, n.Gate.Network.Networks.Fault}
	default:
		err = s.byEndpoints(ctx, pods)
	}
	return Pods{s.settle(ctx, n, pods), answer.FaultOf(err)}
}

// readRecords returns the pods with what was last known of each.
func (s *Surveyor) readRecords(ctx context.Context) (pods []Pod, err error) {
	known, last := map[string]containerd.Record{}, map[string]Pod{}
	for _, p := range s.last.Pods.List {
		known[p.Path], last[p.Sandbox] = p.Record, p
	}
	ctx, cancel := context.WithTimeout(ctx, s.Patience)
	defer cancel()
	dir, clock := filepath.Join(filepath.Dir(s.Machine.StateDir()), "results"), s.Machine.Clock()
	records, err := answer.Bounded(ctx, func() ([]containerd.Record, error) { return containerd.ReadRecords(dir, clock, known) })
	for _, r := range records {
		p := last[r.Sandbox]
		p.Record = r
		pods = append(pods, p)
	}
	return pods, err
}

func byLinks(pods []Pod, links answer.Of[[]hnsready.Adapter]) []Pod {
	if !links.Known() {
		return pods
	}
	exists := map[string]bool{}
	for _, link := range links.Value {
		exists[link.Name] = true
	}
	for i := range pods {
		p := &pods[i]
		p.V1, p.MissingLink = Found, ""
		if j := slices.IndexFunc(p.HostLinks, func(name string) bool { return !exists[name] }); j >= 0 {
			p.V1, p.MissingLink = NoEndpoint, p.HostLinks[j]
		}
	}
	return pods
}

// byEndpoints goes by the sandbox or its namespace, never by the address: a new
// network hands a lost pod's address to another pod.
func (s *Surveyor) byEndpoints(ctx context.Context, pods []Pod) error {
	endpoints, err := within(ctx, s.Patience, s.Machine.ListEndpoints)()
	if err != nil {
		return err
	}
	networks, err := within(ctx, s.Patience, s.Machine.ListNetworks)()
	if err != nil {
		return err
	}
	index := indexOf(endpoints)
	for i := range pods {
		p := &pods[i]
		e, found := index.endpointOf(*p)
		p.V1, p.AddressTaken, p.Shadowed = Found, !found && index.local[p.Address], index.remote[p.Address]
		if !found {
			p.V1 = NoEndpoint
		} else if e.NetworkID != "" && !slices.ContainsFunc(networks, func(n hns.Network) bool { return n.ID == e.NetworkID }) {
			p.V1 = NoNetwork
		}
	}
	return nil
}

// endpointIndex is v1's list of all endpoints.
type endpointIndex struct {
	byOwner       map[string]hns.Endpoint // by sandbox, and by namespace
	local, remote map[netip.Addr]bool
}

func indexOf(endpoints []hns.Endpoint) endpointIndex {
	index := endpointIndex{map[string]hns.Endpoint{}, map[netip.Addr]bool{}, map[netip.Addr]bool{}}
	for _, e := range endpoints {
		if e.Remote {
			index.remote[e.IP] = e.IP.IsValid()
			continue
		}
		index.local[e.IP] = e.IP.IsValid()
		// The name is <sandbox>_<config name>, and either may have an underscore of its own.
		for i, c := range e.Name {
			if c == '_' {
				index.byOwner[e.Name[:i]] = e
			}
		}
		if e.Namespace != "" {
			index.byOwner[e.Namespace] = e
		}
	}
	return index
}

func (index endpointIndex) endpointOf(p Pod) (hns.Endpoint, bool) {
	e := cmp.Or(index.byOwner[p.Sandbox], index.byOwner[p.NetNS])
	return e, e != hns.Endpoint{}
}

package survey

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"time"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/hns"
	"github.com/hnsgate/hnsgate/internal/ops/containerd"
	"github.com/hnsgate/hnsgate/internal/sys/files"
	"github.com/hnsgate/hnsgate/internal/sys/process"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// Pods are those that the runtime has attached in this boot.
type Pods struct {
	List []Pod
	// Fault is why the records, or what a pod has, could not be read. The last result is then kept.
	Fault *answer.Fault `json:",omitzero"`
	// Unreadable names each record that could not be read, and says why.
	Unreadable []string `json:",omitzero"`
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
	// AddressTaken and Shadowed are whether another local endpoint, or a remote one, has its address.
	// Only the list of all endpoints shows that.
	AddressTaken, Shadowed bool   `json:",omitzero"`
	MissingLink            string `json:",omitzero"` // on Linux, where there is no HNS

	MissingSince time.Time `json:",omitzero"`
	// MayBeDeleting is whether a CNI plugin was still running when it went missing. A DEL removes the endpoint first.
	MayBeDeleting bool `json:",omitzero"`

	// NotRunning is whether the runtime has no such sandbox running. It is asked only about missing pods.
	NotRunning bool `json:",omitzero"`

	round int // of the schedule, in which it was last asked about
}

// HasEndpoint reports whether either API shows the pod's endpoint.
func (p Pod) HasEndpoint() bool { return p.V1 == Found || p.V2 == Found }

// isMissing reports whether one API lacks the endpoint and neither shows it. Cut off needs both to lack it.
func (p Pod) isMissing() bool {
	return p.MissingLink != "" || (p.V1 == Absent || p.V2 == Absent) && !p.HasEndpoint()
}

// readPods reads the records first. One is written after its endpoint is made,
// so a pod in the middle of ADD is not seen.
func (s *Surveyor) readPods(ctx context.Context, n Node) Pods {
	records, err := s.readRecords(ctx, n.Gate.Needs.Network)
	if err != nil {
		return Pods{List: s.last.Pods.List, Fault: files.FaultOf(err)}
	}
	records.List, records.Fault = s.findEndpoints(ctx, n, records.List)
	return records
}

func (s *Surveyor) findEndpoints(ctx context.Context, n Node, pods []Pod) ([]Pod, *answer.Fault) {
	facts := n.Gate.Network
	switch {
	case len(pods) == 0:
		return nil, nil
	case !n.Gate.HasHNS:
		findLinks(pods, facts.Adapters)
		return s.askRuntime(ctx, n, s.settle(ctx, n, pods)), facts.Adapters.Fault
	case facts.Networks.Fault != nil:
		return pods, facts.Networks.Fault
	}
	scan := endpointScan{hns: s.Machine, timeout: s.Timeout}
	if s.Thorough {
		s.askByList(ctx, &scan, pods)
	}
	s.askDuePods(ctx, &scan, n, pods)
	pods = s.askRuntime(ctx, n, s.settle(ctx, n, pods)) // so that a pod that is gone or on its way out costs no list
	if !s.Thorough && slices.ContainsFunc(pods, Pod.NeedsList) && time.Since(s.askedList) >= slowInterval {
		s.askByList(ctx, &scan, pods)
	}
	return pods, answer.FaultOf(scan.err)
}

func (s *Surveyor) askByList(ctx context.Context, scan *endpointScan, pods []Pod) {
	s.askedList = time.Now()
	list := scan.list(ctx)
	for i := 0; i < len(pods) && list != nil; i++ {
		list.lookUp(&pods[i])
		pods[i].Shadowed = s.Thorough && list.remote[pods[i].Address]
	}
}

// askDuePods asks about new pods at once, and about all pods when the schedule says so.
// It does not wait for that if the network has changed or HNS is back, as pods are lost then.
func (s *Surveyor) askDuePods(ctx context.Context, scan *endpointScan, n Node, pods []Pod) {
	hnsIsBack := s.last.Gate.Network.Networks.Fault != nil
	if hnsIsBack || s.last.Gate.PodNetwork().ID != n.Gate.PodNetwork().ID || s.schedule.isDue() {
		s.schedule.startRound()
	}
	for i := range pods {
		p, began := &pods[i], time.Now()
		if p.round == s.schedule.round {
			continue
		}
		if isListed := s.Thorough && p.V1 == Found; !isListed && !scan.timedOut() {
			scan.ask(ctx, p)
		}
		if scan.timedOut() { // the next look goes on from here
			return
		}
		s.schedule.took += time.Since(began)
		p.round = s.schedule.round
	}
}

// readRecords returns the pods with what was last known of each.
func (s *Surveyor) readRecords(ctx context.Context, usualNetwork string) (Pods, error) {
	known, last := map[string]containerd.Record{}, map[string]Pod{}
	for _, p := range s.last.Pods.List {
		known[p.Path], last[p.Sandbox] = p.Record, p
	}
	dir, clock := filepath.Join(filepath.Dir(s.Machine.StateDir()), "results"), s.Machine.Clock()
	return answer.Within(ctx, s.Timeout, func() (Pods, error) {
		records, unreadable, err := containerd.ReadRecords(dir, clock, known)
		pods := Pods{Unreadable: unreadable}
		for _, r := range records {
			p := last[r.Sandbox]
			p.Record = r
			p.Network = cmp.Or(r.Network, usualNetwork)
			pods.List = append(pods.List, p)
		}
		return pods, err
	})
}

// askRuntime asks about a missing pod at once, and then every slowInterval.
func (s *Surveyor) askRuntime(ctx context.Context, n Node, pods []Pod) []Pod {
	isDue := func(p Pod) bool {
		return p.isMissing() && (p.MissingSince.After(s.askedRuntime) || time.Since(s.askedRuntime) > slowInterval)
	}
	if s.Crictl == "" || !slices.ContainsFunc(pods, isDue) {
		return pods
	}
	s.askedRuntime = time.Now()
	crictl := containerd.Crictl{Path: s.Crictl, Endpoint: n.Runtime.Endpoint, Starter: s.Machine}
	sandboxes, err := crictl.RunningSandboxes(ctx)
	for i := 0; i < len(pods) && err == nil; i++ {
		pods[i].NotRunning = pods[i].isMissing() && !sandboxes[pods[i].Sandbox].IsRunning()
	}
	return pods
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

const (
	// settlePoll covers the moment between one plugin of a DEL and the next, or the record's removal.
	settlePoll = 250 * time.Millisecond
	// settleLimit is how long a DEL gets to finish.
	settleLimit = 8 * time.Second
)

// settle notes which pods are newly missing, and drops those that were only in the middle of DEL.
func (s *Surveyor) settle(ctx context.Context, n Node, pods []Pod) []Pod {
	isNew := func(p Pod) bool { return p.isMissing() && p.MissingSince.IsZero() }
	ended := s.awaitPlugins(ctx, n, func() bool {
		pods = slices.DeleteFunc(pods, func(p Pod) bool { return isNew(p) && !p.Exists() })
		return slices.ContainsFunc(pods, isNew)
	})
	for i := range pods {
		p := &pods[i]
		if isNew(*p) {
			p.MissingSince, p.MayBeDeleting = time.Now(), !ended
		} else if !p.isMissing() {
			p.MissingSince, p.MayBeDeleting, p.NotRunning = time.Time{}, false, false
		}
	}
	return pods
}

// awaitPlugins waits, for as long as there is a reason to, for the CNI plugins that are
// running: any of them may be a DEL. It returns false if one still runs after settleLimit.
func (s *Surveyor) awaitPlugins(ctx context.Context, n Node, hasReason func() bool) (ended bool) {
	var names []string
	for _, plugin := range n.Installation.Plugins {
		names = append(names, plugin.Name)
	}
	// A plugin's call has no arguments. Calico's agent can run from the same file.
	isPlugin := func(p process.Process) bool { return slices.Contains(names, p.Name) && len(p.Args) <= 1 }
	// The first polls collect plugins, and the last one comes after they have all ended.
	const collecting = 2
	awaited := map[int]bool{}
	for poll := 0; hasReason() && !ended; poll++ {
		if time.Duration(poll)*settlePoll > settleLimit || ctx.Err() != nil {
			return false
		}
		running, _ := s.Machine.Processes(names...) // without them the pause alone must do
		ended = poll >= collecting
		for _, p := range running {
			awaited[p.PID] = awaited[p.PID] || poll < collecting && isPlugin(p)
			ended = ended && !awaited[p.PID]
		}
		time.Sleep(settlePoll)
	}
	return true
}

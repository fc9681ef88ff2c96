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
)

// Pods are those that the runtime has attached in this boot.
type Pods struct {
	List []Pod
	// Fault is why the records, or what a pod has, could not be read. The last result is then kept.
	Fault *answer.Fault `json:",omitzero"`
	// Unreadable names each record that could not be read, and says why.
	Unreadable []string `json:",omitzero"`
}

// Sighting is what one of HNS's APIs last said of a pod's endpoint.
type Sighting string

// An API has found the endpoint, has shown that it is absent, or has said neither.
const (
	Found    Sighting = "found"
	Absent   Sighting = "absent"
	notKnown Sighting = ""
)

// Pod is one sandbox, and what the node has of it.
type Pod struct {
	containerd.Record
	// V1 and V2 are what HNS's two APIs say. When one finds the endpoint, the other's "absent" is forgotten.
	V1, V2 Sighting `json:",omitzero"`
	// Endpoint is the pod's endpoint as it was last seen.
	Endpoint hns.Endpoint `json:",omitzero"`
	// AddressTaken is true if another local endpoint has the pod's address, and Shadowed if a remote one has.
	// Only the list of all endpoints shows either.
	AddressTaken, Shadowed bool `json:",omitzero"`
	// MissingLink names a link of the pod that is gone. It is for Linux, where there is no HNS.
	MissingLink string `json:",omitzero"`

	// MissingSince is when the endpoint or the link was first missed. It is zero while they are there.
	MissingSince time.Time `json:",omitzero"`
	// MayBeDeleting is true if a CNI plugin was still running at that time. A DEL removes the endpoint first.
	MayBeDeleting bool `json:",omitzero"`

	// NotRunning is true if the runtime has no such sandbox running. The runtime is asked only about missing pods.
	NotRunning bool `json:",omitzero"`

	// round is the schedule's round in which HNS was last asked about this pod.
	round int
}

// HasEndpoint reports whether either API shows the pod's endpoint.
func (p Pod) HasEndpoint() bool { return p.V1 == Found || p.V2 == Found }

// isMissing reports whether the pod's link is gone, or one API lacks its endpoint and the other does not show it.
// That is not yet enough to call it cut off, for which both must lack it.
func (p Pod) isMissing() bool {
	if p.MissingLink != "" {
		return true
	}
	return (p.V1 == Absent || p.V2 == Absent) && !p.HasEndpoint()
}

// readPods reads the runtime's records first, and then asks HNS. A record is written
// after its endpoint is made, so a pod in the middle of ADD is not seen.
func (s *Surveyor) readPods(ctx context.Context, n Node) Pods {
	pods, err := s.readRecords(ctx, n.Gate.Needs.Network)
	if err != nil {
		return Pods{List: s.last.Pods.List, Fault: files.FaultOf(err)}
	}
	if len(pods.List) == 0 {
		return pods
	}
	if n.Gate.HasHNS {
		pods.List, pods.Fault = s.findEndpoints(ctx, n, pods.List)
	} else {
		pods.List, pods.Fault = s.findLinks(ctx, n, pods.List)
	}
	return pods
}

// readRecords returns the pods with what was last known of each.
func (s *Surveyor) readRecords(ctx context.Context, usualNetwork string) (Pods, error) {
	recordByPath := map[string]containerd.Record{}
	podBySandbox := map[string]Pod{}
	for _, p := range s.last.Pods.List {
		recordByPath[p.Path] = p.Record
		podBySandbox[p.Sandbox] = p
	}
	dir := filepath.Join(filepath.Dir(s.Machine.StateDir()), "results")
	clock := s.Machine.Clock()
	return answer.Within(ctx, s.Timeout, func() (Pods, error) {
		records, unreadable, err := containerd.ReadRecords(dir, clock, recordByPath)
		pods := Pods{Unreadable: unreadable}
		for _, r := range records {
			p := podBySandbox[r.Sandbox]
			p.Record = r
			p.Network = cmp.Or(r.Network, usualNetwork)
			pods.List = append(pods.List, p)
		}
		return pods, err
	})
}

// findLinks is findEndpoints for Linux.
func (s *Surveyor) findLinks(ctx context.Context, n Node, pods []Pod) ([]Pod, *answer.Fault) {
	links := n.Gate.Network.Adapters
	if links.Known() {
		for i := range pods {
			pods[i].findLink(links.Value)
		}
	}
	pods = s.settle(ctx, n, pods)
	s.askRuntime(ctx, n, pods)
	return pods, links.Fault
}

// findEndpoints returns the pods with what HNS says of each, and why that could not be read for all.
// It leaves out those that were deleted meanwhile.
func (s *Surveyor) findEndpoints(ctx context.Context, n Node, pods []Pod) ([]Pod, *answer.Fault) {
	if fault := n.Gate.Network.Networks.Fault; fault != nil {
		return pods, fault
	}
	scan := endpointScan{hns: s.Machine, timeout: s.Timeout}
	if s.Thorough {
		s.askByList(ctx, &scan, pods)
	}
	s.askDuePods(ctx, &scan, n, pods)

	// These two come before the list, so that a pod that is gone or on its way out costs none.
	pods = s.settle(ctx, n, pods)
	s.askRuntime(ctx, n, pods)

	mayList := !s.Thorough && time.Since(s.askedList) >= slowInterval
	if mayList && slices.ContainsFunc(pods, Pod.NeedsList) {
		s.askByList(ctx, &scan, pods)
	}
	return pods, answer.FaultOf(scan.err)
}

func (s *Surveyor) askByList(ctx context.Context, scan *endpointScan, pods []Pod) {
	s.askedList = time.Now()
	list := scan.list(ctx)
	if list == nil {
		return
	}
	for i := range pods {
		list.lookUp(&pods[i])
		pods[i].Shadowed = s.Thorough && list.remote[pods[i].Address]
	}
}

// askDuePods asks about new pods at once, and about all pods when the schedule says so.
// It does not wait for the schedule if the network has changed or HNS is back, as pods are lost then.
func (s *Surveyor) askDuePods(ctx context.Context, scan *endpointScan, n Node, pods []Pod) {
	hnsIsBack := s.last.Gate.Network.Networks.Fault != nil
	isNewNetwork := s.last.Gate.PodNetwork().ID != n.Gate.PodNetwork().ID
	if hnsIsBack || isNewNetwork || s.schedule.isDue() {
		s.schedule.startRound()
	}
	for i := range pods {
		p := &pods[i]
		if p.round == s.schedule.round {
			continue
		}
		began := time.Now()
		wasJustListed := s.Thorough && p.V1 == Found
		if !wasJustListed && !scan.timedOut() {
			scan.ask(ctx, p)
		}
		if scan.timedOut() {
			// The next survey goes on from this pod.
			return
		}
		s.schedule.took += time.Since(began)
		p.round = s.schedule.round
	}
}

// askRuntime sets which of the missing pods no longer run. It asks at once about
// a pod that has just gone missing, and then every slowInterval.
func (s *Surveyor) askRuntime(ctx context.Context, n Node, pods []Pod) {
	isDue := func(p Pod) bool {
		return p.isMissing() && (p.MissingSince.After(s.askedRuntime) || time.Since(s.askedRuntime) > slowInterval)
	}
	if s.Crictl == "" || !slices.ContainsFunc(pods, isDue) {
		return
	}
	s.askedRuntime = time.Now()
	crictl := containerd.Crictl{Path: s.Crictl, Endpoint: n.Runtime.Endpoint, Starter: s.Machine}
	sandboxes, err := crictl.RunningSandboxes(ctx)
	if err != nil {
		// What the runtime said last still stands.
		return
	}
	for i := range pods {
		p := &pods[i]
		p.NotRunning = p.isMissing() && !sandboxes[p.Sandbox].IsRunning()
	}
}

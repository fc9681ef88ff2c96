// Package survey reads a node into one plain value. It changes nothing, and leaves the findings to doctor.
package survey

import (
	"cmp"
	"context"
	"net/netip"
	"slices"
	"time"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/internal/hns"
	"github.com/hnsgate/hnsgate/internal/hns/cluster"
	"github.com/hnsgate/hnsgate/internal/ops/confdir"
	"github.com/hnsgate/hnsgate/internal/ops/containerd"
	"github.com/hnsgate/hnsgate/internal/ops/install"
	"github.com/hnsgate/hnsgate/internal/profile"
	"github.com/hnsgate/hnsgate/internal/sys/lock"
	"github.com/hnsgate/hnsgate/internal/sys/process"
	"github.com/hnsgate/hnsgate/internal/sys/services"
	"github.com/hnsgate/hnsgate/internal/sys/volatile"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// What is not urgent is read again after slowInterval. What is also costly is read again after rareInterval.
const (
	slowInterval = 15 * time.Second
	rareInterval = 5 * time.Minute
)

// Node is all that a report is judged from, including errors and timeouts.
type Node struct {
	Program, Version string
	Name             string // in Kubernetes
	Now              time.Time
	Clock            volatile.Clock
	HostIP           netip.Addr // kubelet's address for this node, if it is known

	Runtime      containerd.Runtime
	Installation Installation
	Gate         gate.Reading
	Daemons      []Daemon
	Pods         Pods
	DNS          DNS
	Leases       Leases
	HasNoWatcher bool `json:",omitzero"`
	Repairs      Repairs
	// RuntimeIsStopped is whether no container runtime runs. It is read only if something else is missing.
	RuntimeIsStopped bool `json:",omitzero"`
	// SkippedFailure is a check that would not pass if it were run. It is read only if there is a pod to repair.
	SkippedFailure hnsready.Check `json:",omitzero"`
	Routing        answer.Of[cluster.Routing]
	Log            Log

	HNSTime time.Duration // that its queries took, apart from those about pods
}

// Machine is what a survey reads beside the files.
type Machine interface {
	gate.Machine
	lock.Locker
	process.Starter
	hns.API
	DNSStatus(ctx context.Context, server netip.Addr) (cluster.DNSStatus, error)
	Routing(ctx context.Context, networkID string) (cluster.Routing, error)
	DefaultLog() string
	Services() []services.Service
	install.Machine
	// Path returns the whole path for one that starts at the root of the runtime's drive.
	Path(fromRoot string) string
}

// Surveyor reads one node, once or again and again. If a query gets no answer, it keeps the last result.
type Surveyor struct {
	Machine  Machine
	Profile  profile.Profile
	Version  string
	NodeName string
	HostIP   netip.Addr
	Timeout  time.Duration // for each query to HNS
	Crictl   string        // its path, if it is installed
	// Thorough also reads what takes long or grows with the cluster.
	Thorough bool
	// IsWatcher is for a surveyor that reads again and again, and so can wait for a second look.
	IsWatcher bool

	last          Node
	schedule      schedule
	askedList     time.Time
	askedRuntime  time.Time
	askedDNS      time.Time
	dnsMissedAt   time.Time // the first of the misses that have followed each other
	askedRoutes   time.Time
	askedServices time.Time
	services      []services.Service
	spent         time.Duration // on HNS, in this survey
}

// Read reads the node that has this runtime.
func (s *Surveyor) Read(ctx context.Context, runtime containerd.Runtime) Node {
	found := confdir.Find(s.Profile, runtime.Conf, runtime.BinDirs()...)
	entry, look := found.Look(ctx, s.Machine, gate.PerRead(s.Timeout))
	stored := install.ReadStored(s.Machine)
	n := Node{
		Program: s.Profile.Name, Version: s.Version, Name: s.NodeName, HostIP: cmp.Or(s.HostIP, stored.Settings.HostIP),
		Runtime: runtime, Gate: look.Reading,
	}
	s.spent = 0
	if look.Reading.Network.Networks.Known() {
		s.spent = look.Reading.Network.Networks.Took + look.Reading.Network.Endpoints.Took
	}
	n.Gate.ReadProcesses(s.Machine)
	n.Gate.Network.Adapters.Ask(func() ([]hnsready.Adapter, error) {
		return answer.Limited(ctx, s.Timeout, s.Machine.Adapters)
	})
	n.Installation = s.readInstallation(ctx, found, entry, look, runtime)
	s.compareWithSettings(&n, found, stored)
	n.Gate.StartFault = n.Installation.RealPlugin.StartFault
	n.Pods = s.readPods(ctx, n)
	n.DNS = s.readDNS(ctx, n, confdir.ServiceRanges(found.RealEntry(entry)))
	n.Leases = s.readLeases(ctx, n, entry.Entry)
	n.Routing = s.readRoutes(ctx, n)
	_, isWatched := RunningWatcher(ctx, s.Machine)
	n.HasNoWatcher = !isWatched && !s.IsWatcher
	watcher := LastWatcher(s.Machine)
	if watcher.Repairs.IsOn && (isWatched || s.Machine.Clock().Uptime-watcher.Brief.FreshUntil < abandonedAfter) {
		n.Repairs = watcher.Repairs
		n.SkippedFailure = s.skippedFailure(ctx, n, found.Entry)
	}
	n.Log = s.readLog(found.LogPath(s.Machine.DefaultLog()), n.Installation.secrets)
	n.Daemons = s.readDaemons(ctx, n)
	n.RuntimeIsStopped = s.isRuntimeStopped(n)
	n.Now, n.Clock, n.HNSTime = time.Now(), s.Machine.Clock(), s.spent
	s.last = n
	return n
}

// readRoutes reads an overlay's routes. They are 1 MB on a large cluster, so once there are any they are seldom read.
func (s *Surveyor) readRoutes(ctx context.Context, n Node) (none answer.Of[cluster.Routing]) {
	network, last := n.Gate.PodNetwork(), s.last.Routing
	if n.Gate.Network.Networks.Fault != nil {
		return last
	}
	if !network.Is(hnsready.Overlay) || !s.Thorough && !s.IsWatcher {
		return none
	}
	interval := rareInterval
	if len(last.Value.Routes) == 0 {
		interval = slowInterval
	}
	if last.Asked && network.ID == s.last.Gate.PodNetwork().ID && time.Since(s.askedRoutes) < interval {
		return last
	}
	s.askedRoutes = time.Now()
	routing := answer.From(answer.Limited(ctx, s.Timeout, func(ctx context.Context) (cluster.Routing, error) {
		return s.Machine.Routing(ctx, network.ID)
	}))
	if !routing.Known() && last.Known() {
		return last
	}
	return routing
}

func (s *Surveyor) skippedFailure(ctx context.Context, n Node, entry profile.Entry) hnsready.Check {
	isSkipped := func(name string) bool { return slices.Contains(entry.Skip, name) }
	hasWork := n.Repairs.Unverified != nil || slices.ContainsFunc(n.Pods.List, Pod.isMissing)
	if !slices.ContainsFunc(gate.Skippable(), isSkipped) || !hasWork || !n.fault().Ready() {
		return ""
	}
	entry.Skip = nil
	_, look := entry.Look(ctx, s.Machine, gate.Limits{PerRead: s.Timeout})
	return look.Verdict().Check
}

// fault says where more is worth reading.
func (n Node) fault() hnsready.Verdict {
	return gate.Judge(n.Gate).Fault()
}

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
	// Name is the Node's name in Kubernetes.
	Name  string
	Now   time.Time
	Clock volatile.Clock
	// HostIP is kubelet's address for this node, if that is known.
	HostIP netip.Addr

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

	// HNSTime is how long HNS took over this survey's queries, apart from those about pods.
	HNSTime time.Duration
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
	// Timeout is for each query to HNS.
	Timeout time.Duration
	// Crictl is the path of crictl, or "" if that is not installed.
	Crictl string
	// Thorough also reads what takes long or grows with the cluster.
	Thorough bool
	// IsWatcher is for a surveyor that reads again and again, and so can wait for a second look.
	IsWatcher bool

	last     Node
	schedule schedule
	services []services.Service

	// These are the times at which each costly question was last asked.
	askedList     time.Time
	askedRuntime  time.Time
	askedDNS      time.Time
	askedRoutes   time.Time
	askedServices time.Time

	// dnsMissedAt is when the DNS server's load balancer was first missed. It is zero while that is there.
	dnsMissedAt time.Time
	// spent adds up HNSTime during a survey.
	spent time.Duration
}

// Read reads the node that has this runtime. Each step may use what the earlier ones have put in the Node.
func (s *Surveyor) Read(ctx context.Context, runtime containerd.Runtime) Node {
	found := confdir.Find(s.Profile, runtime.Conf, runtime.BinDirs()...)
	entry, look := found.Look(ctx, s.Machine, gate.PerRead(s.Timeout))
	stored := install.ReadStored(s.Machine)
	n := Node{
		Program: s.Profile.Name,
		Version: s.Version,
		Name:    s.NodeName,
		HostIP:  cmp.Or(s.HostIP, stored.Settings.HostIP),
		Runtime: runtime,
		Gate:    look.Reading,
	}
	s.spent = 0
	if network := look.Reading.Network; network.Networks.Known() {
		s.spent = network.Networks.Took + network.Endpoints.Took
	}

	// The findings need these two even where the look did not.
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

	s.readWatcherState(ctx, &n, found.Entry)
	n.Log = s.readLog(found.LogPath(s.Machine.DefaultLog()), n.Installation.secrets)
	n.Daemons = s.readDaemons(ctx, n)
	n.RuntimeIsStopped = s.isRuntimeStopped(n)

	n.Now = time.Now()
	n.Clock = s.Machine.Clock()
	n.HNSTime = s.spent
	s.last = n
	return n
}

// readWatcherState sets whether a watcher runs, and what its repair is doing.
func (s *Surveyor) readWatcherState(ctx context.Context, n *Node, entry profile.Entry) {
	_, isWatched := RunningWatcher(ctx, s.Machine)
	n.HasNoWatcher = !isWatched && !s.IsWatcher

	watcher := LastWatcher(s.Machine)
	if !watcher.Repairs.IsOn {
		return
	}
	// The repairs of a watcher that has only just ended still count, as the next one resumes them.
	wasJustWatched := s.Machine.Clock().Uptime-watcher.Brief.FreshUntil < abandonedAfter
	if isWatched || wasJustWatched {
		n.Repairs = watcher.Repairs
		n.SkippedFailure = s.skippedFailure(ctx, *n, entry)
	}
}

// skippedFailure returns the first skipped check that would not pass, or "". It
// runs the skipped checks only if nothing else keeps repair from stopping a pod.
func (s *Surveyor) skippedFailure(ctx context.Context, n Node, entry profile.Entry) hnsready.Check {
	isSkipped := func(name string) bool { return slices.Contains(entry.Skip, name) }
	skipsACheck := slices.ContainsFunc(gate.Skippable(), isSkipped)
	hasWork := n.Repairs.Unverified != nil || slices.ContainsFunc(n.Pods.List, Pod.isMissing)
	if !skipsACheck || !hasWork || !n.fault().Ready() {
		return ""
	}
	entry.Skip = nil
	_, look := entry.Look(ctx, s.Machine, gate.Limits{PerRead: s.Timeout})
	return look.Verdict().Check
}

// fault returns the verdict on the node's readiness, which says where more is worth reading.
func (n Node) fault() hnsready.Verdict {
	return gate.Judge(n.Gate).Fault()
}

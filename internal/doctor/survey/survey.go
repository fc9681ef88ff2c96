// Package survey reads a node into one plain value. It changes nothing, and judges nothing.
package survey

import (
	"context"
	"net/netip"
	"os"
	"time"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/containerd"
	"github.com/hnsgate/hnsgate/internal/eventlog"
	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/internal/hns"
	"github.com/hnsgate/hnsgate/internal/profile"
	"github.com/hnsgate/hnsgate/internal/sys/files"
	"github.com/hnsgate/hnsgate/internal/sys/process"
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
	Repairs      Repairs
	Routing      answer.Of[hns.Routing]
	Log          Log

	HNSTime time.Duration // that its queries took, apart from those about pods
}

// Log is hnsgate's own.
type Log struct {
	Path   string           // empty if it is turned off
	Fault  *answer.Fault    `json:",omitzero"`
	Events []eventlog.Event `json:"-"`

	read os.FileInfo // the file as it was then
}

// Machine is what a survey reads beside the files.
type Machine interface {
	gate.Machine
	process.Starter
	HNS
	CanStart(ctx context.Context, path string) error
	// Path returns the whole path for one that starts at the root of the runtime's drive.
	Path(fromRoot string) string
}

// HNS is what a survey asks beyond a look.
type HNS interface {
	AllNetworks(context.Context) ([]hns.Network, error)
	EndpointsNamed(ctx context.Context, name string) ([]hns.Endpoint, error)
	Endpoint(ctx context.Context, id string) (hns.Endpoint, error)
	ListEndpoints(context.Context) ([]hns.Endpoint, error)
	DNSStatus(ctx context.Context, server netip.Addr) (hns.DNSStatus, error)
	Routing(ctx context.Context, networkID string) (hns.Routing, error)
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

	last         Node
	schedule     schedule
	askedList    time.Time
	askedRuntime time.Time
	askedDNS     time.Time
	dnsMissedAt  time.Time // the first of the misses that have followed each other
	askedRoutes  time.Time
	spent        time.Duration // on HNS, in this survey
}

// Read reads the node that has this runtime.
func (s *Surveyor) Read(ctx context.Context, runtime containerd.Runtime) Node {
	found := gate.Find(s.Machine, s.Profile, runtime.Dirs)
	look := found.Look(ctx, gate.PerQuery(s.Timeout))
	n := Node{
		Program: s.Profile.Name, Version: s.Version, Name: s.NodeName, HostIP: s.HostIP,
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
	n.Installation = s.readInstallation(ctx, found, look, runtime.Dirs)
	n.Gate.StartFault = n.Installation.RealPlugin.StartFault
	n.Pods = s.readPods(ctx, n)
	n.DNS = s.readDNS(ctx, n, profile.ServiceRanges(look.Config.Entry))
	n.Leases = s.readLeases(ctx, n, look.Config.Entry)
	n.Routing = s.readRoutes(ctx, n)
	if s.IsWatcher {
		n.Daemons = s.readDaemons(ctx, n, n.suspects())
	} else {
		n.Daemons = s.awaitRestarts(ctx, n, n.suspects())
	}
	n.Repairs = s.readRepairs()
	n.Log = s.readLog(found.LogFile())
	n.Now, n.Clock, n.HNSTime = time.Now(), s.Machine.Clock(), s.spent
	s.last = n
	return n
}

// suspects returns the roles of the daemons whose work is missing.
func (n Node) suspects() profile.Role {
	roles := gate.Suspect(gate.JudgeForReport(n.Gate).Verdict())
	if n.Installation.Entry.Path == "" {
		roles |= profile.InstallsCNI
	}
	if n.DNS.IsMissing() {
		roles |= profile.ProgramsServices
	}
	return roles
}

// readRoutes reads an overlay's routes. They are 1 MB on a large cluster, so once there are any they are seldom read.
func (s *Surveyor) readRoutes(ctx context.Context, n Node) (none answer.Of[hns.Routing]) {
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
	routing := answer.From(answer.Limited(ctx, s.Timeout, func(ctx context.Context) (hns.Routing, error) {
		return s.Machine.Routing(ctx, network.ID)
	}))
	if !routing.Known() && last.Known() {
		return last
	}
	return routing
}

// askHNS runs one query within the limit, and counts its time.
func askHNS[T any](
	ctx context.Context, s *Surveyor, limit time.Duration, query func(context.Context) (T, error),
) (T, error) {
	began := time.Now()
	value, err := answer.Limited(ctx, limit, query)
	s.spent += time.Since(began)
	return value, err
}

func (s *Surveyor) readLog(path string) Log {
	if path == "" {
		return Log{}
	}
	log := Log{Path: path}
	log.read, _ = os.Stat(path) // an error shows below
	if last := s.last.Log; last.Path == log.Path && isUnchanged(last.read, log.read) {
		return last
	}
	events, err := eventlog.Read(path)
	log.Events, log.Fault = events, files.FaultOf(err)
	return log
}

func isUnchanged(before, now os.FileInfo) bool {
	return before != nil && now != nil &&
		before.Size() == now.Size() && before.Mode() == now.Mode() && before.ModTime().Equal(now.ModTime())
}

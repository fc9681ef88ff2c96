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

// slowInterval is how often a surveyor reads again what need not be known at once.
const slowInterval = 15 * time.Second

// Node is all that a report is judged from, errors and silences included.
type Node struct {
	Program, Version string
	Name             string // in Kubernetes
	Now              time.Time
	Clock            volatile.Clock
	HostIP           netip.Addr // kubelet's address for this node, if it is known

	Runtime      containerd.Runtime
	Installation Installation
	Gate         gate.Reading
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

// Surveyor reads one node, once or again and again. What it last read stands where it gets no answer.
type Surveyor struct {
	Machine  Machine
	Profile  profile.Profile
	Version  string
	NodeName string
	HostIP   netip.Addr
	Timeout  time.Duration // for each query to HNS
	Crictl   string        // its path, if one is at hand
	// Thorough also reads what takes long or grows with the cluster.
	Thorough bool
	// WithRoutes reads an overlay's routes to the other nodes.
	WithRoutes bool

	last         Node
	schedule     schedule
	askedList    time.Time
	askedRuntime time.Time
	askedDNS     time.Time
	spent        time.Duration // on HNS, in this survey
}

// Read reads the node that has this runtime.
func (s *Surveyor) Read(ctx context.Context, runtime containerd.Runtime) Node {
	found := gate.Find(s.Machine, s.Profile, runtime.Dirs)
	look := found.Look(ctx, gate.Patiently(s.Timeout))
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
	n.DNS, n.Leases = s.readDNS(ctx, n), s.readLeases(ctx, n, look.Config.Entry)
	if network := n.Gate.PodNetwork(); s.WithRoutes && network.Is(hnsready.Overlay) {
		n.Routing = answer.From(answer.Limited(ctx, s.Timeout, func(ctx context.Context) (hns.Routing, error) {
			return s.Machine.Routing(ctx, network.ID)
		}))
	}
	n.Repairs = s.readRepairs()
	n.Log = s.readLog(found.LogFile())
	n.Now, n.Clock, n.HNSTime = time.Now(), s.Machine.Clock(), s.spent
	s.last = n
	return n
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
	return before != nil && now != nil && before.Size() == now.Size() && before.ModTime().Equal(now.ModTime())
}

// Package host is the machine behind plain values: HNS, adapters, files,
// processes and locks. HNS is only ever read.
package host

import (
	"context"
	"runtime"
	"time"

	"github.com/hnsgate/hnsgate/internal/files"
	"github.com/hnsgate/hnsgate/internal/hns"
	"github.com/hnsgate/hnsgate/internal/lock"
	"github.com/hnsgate/hnsgate/internal/process"
	"github.com/hnsgate/hnsgate/internal/volatile"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// Machine is where hnsgate meets the node. It is an interface so that the same
// code runs on a described node, in virtual time. Files are always the real ones.
// A method with a context returns when that ends.
type Machine interface {
	Memory

	HasHNS() bool
	// Networks returns the HNS networks of this name, and perhaps others.
	Networks(ctx context.Context, name string) ([]hnsready.Network, error)
	// Endpoints returns the HNS endpoints of this name.
	Endpoints(ctx context.Context, name string) ([]hnsready.Endpoint, error)
	// ListNetworks and ListEndpoints return all, in one call to HNS.
	ListNetworks(context.Context) ([]hns.Network, error)
	ListEndpoints(context.Context) ([]hns.Endpoint, error)
	// Routing returns how an overlay reaches the other nodes.
	Routing(ctx context.Context, networkID string) (hns.Routing, error)
	// Adapters returns one snapshot of all network adapters.
	Adapters(context.Context) ([]hnsready.Adapter, error)

	// Watch returns a channel that gets a value once the watch is in place, and
	// then whenever one of the files, or anything in one of the folders, may have changed.
	Watch(ctx context.Context, paths []string) <-chan struct{}
	// NewTurn returns a turn among the processes that give the same key.
	NewTurn(key string) lock.Turn
	// Lock takes a lock that all processes on the node share, and that ends with this
	// one. ok is false if another still holds it after patience. If the machine cannot
	// lock at all, ok is true: work that is not guarded is better than none.
	Lock(ctx context.Context, name string, patience time.Duration) (unlock func(), ok bool)

	// Processes returns the running programs.
	Processes() ([]process.Process, error)
	// CanStart returns the error that Start would, and lets a plugin do no work.
	CanStart(ctx context.Context, path string) error
	// Start starts a program. After an error it has not run.
	Start(context.Context, process.Command) (wait func() process.Output, err error)
}

// Memory is what outlives a process.
type Memory interface {
	Clock() volatile.Clock
	RegistryTime(value string) time.Time
	// VolatileNumber and SetVolatileNumber keep values that are gone after a reboot.
	VolatileNumber(name string) (value int64, ok bool)
	SetVolatileNumber(name string, value int64) error
	// VolatileText and SetVolatileText do the same for texts. One that is absent is empty.
	VolatileText(name string) string
	SetVolatileText(name, value string) error
	// VolatileWritable reports, without writing, whether such values can be set.
	VolatileWritable() bool
	// StateDir is the folder for what outlives a reboot.
	StateDir() string
}

// Local is this machine.
type Local struct {
	hns.Client
	volatile.Store
	lock.Node
	process.Table
}

// HasHNS reports whether this is Windows.
func (Local) HasHNS() bool { return runtime.GOOS == "windows" }

// StateDir is the folder for what outlives a reboot. On Windows it is on the current drive.
func (Local) StateDir() string { return "/var/lib/cni/hnsgate" }

// Networks implements [hnsready.Host].
func (l Local) Networks(ctx context.Context, name string) ([]hnsready.Network, error) {
	return hnsready.FromClient(l.Client).Networks(ctx, name)
}

// Endpoints implements [hnsready.Host].
func (l Local) Endpoints(ctx context.Context, name string) ([]hnsready.Endpoint, error) {
	return hnsready.FromClient(l.Client).Endpoints(ctx, name)
}

// Adapters implements [hnsready.Host].
func (Local) Adapters(ctx context.Context) ([]hnsready.Adapter, error) {
	return hnsready.Local().Adapters(ctx)
}

// Watch is [files.Watch].
func (Local) Watch(ctx context.Context, paths []string) <-chan struct{} {
	return files.Watch(ctx, paths)
}

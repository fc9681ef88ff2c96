// Package host puts the machine's parts together. Each user declares the few methods that it calls.
package host

import (
	"context"
	"runtime"

	"github.com/hnsgate/hnsgate/internal/gate/boot"
	"github.com/hnsgate/hnsgate/internal/hns"
	"github.com/hnsgate/hnsgate/internal/netconf"
	"github.com/hnsgate/hnsgate/internal/sys/files"
	"github.com/hnsgate/hnsgate/internal/sys/lock"
	"github.com/hnsgate/hnsgate/internal/sys/process"
	"github.com/hnsgate/hnsgate/internal/sys/volatile"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// Local is this machine.
type Local struct {
	hns.Client
	volatile.Store
	lock.Node
	process.Table
}

// HasHNS reports whether this is Windows.
func (Local) HasHNS() bool { return runtime.GOOS == "windows" }

// StateDir implements [boot.Memory].
func (Local) StateDir() string { return boot.StateDir }

// Path adds the current drive, which is the runtime's.
func (Local) Path(fromRoot string) string { return files.Abs(fromRoot) }

// DefaultLog is the log of a config that names none.
func (Local) DefaultLog() string { return netconf.DefaultLogFile }

// Networks implements [hnsready.Host].
func (l Local) Networks(ctx context.Context, name string) ([]hnsready.Network, error) {
	return hnsready.FromClient(l.Client).Networks(ctx, name)
}

// QuickNetworks is like Networks, but asks HNS's v2 API only if v1 gives an error.
func (l Local) QuickNetworks(ctx context.Context, name string) ([]hnsready.Network, error) {
	l.TrustV1 = true
	return l.Networks(ctx, name)
}

// Adapters implements [hnsready.Host].
func (Local) Adapters(ctx context.Context) ([]hnsready.Adapter, error) {
	return hnsready.Local().Adapters(ctx)
}

// New returns this machine. trace, if set, is called after each call to HNS.
func New(trace func(hns.Call)) Local {
	return Local{Client: hns.Client{Cache: volatile.Store{}, Trace: trace}}
}

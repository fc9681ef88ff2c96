// Package host puts the machine's parts together. Each user declares the few methods that it calls.
package host

import (
	"cmp"
	"os"
	"runtime"

	"github.com/hnsgate/hnsgate/internal/gate/boot"
	"github.com/hnsgate/hnsgate/internal/hns"
	"github.com/hnsgate/hnsgate/internal/hns/cluster"
	"github.com/hnsgate/hnsgate/internal/netconf"
	"github.com/hnsgate/hnsgate/internal/sys/files"
	"github.com/hnsgate/hnsgate/internal/sys/lock"
	"github.com/hnsgate/hnsgate/internal/sys/process"
	"github.com/hnsgate/hnsgate/internal/sys/services"
	"github.com/hnsgate/hnsgate/internal/sys/volatile"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// Local is this machine.
type Local struct {
	hnsready.Local
	hns.Client
	clusterClient
	volatile.Store
	lock.Node
	process.Table
	services.Registry
}

// clusterClient lets Local embed a second type that is named Client.
type clusterClient = cluster.Client

// HasHNS reports whether this is Windows.
func (Local) HasHNS() bool { return runtime.GOOS == "windows" }

// StateDir returns the folder for what pods must remember across a reboot.
func (Local) StateDir() string { return boot.StateDir }

// SettingsDir returns the folder of the settings, in which only administrators can write.
func (l Local) SettingsDir() string {
	if l.HasHNS() {
		return cmp.Or(os.Getenv("ProgramFiles"), `C:\Program Files`) + `\hnsgate`
	}
	return "/var/lib/hnsgate"
}

// Path returns the whole path for one that starts at the root of the current drive, which is the runtime's.
func (Local) Path(fromRoot string) string { return files.Abs(fromRoot) }

// DefaultLog returns the log of a config that names none.
func (Local) DefaultLog() string { return netconf.DefaultLogFile }

// New returns this machine.
func New() Local {
	return Local{
		Client:        hns.Client{API: hns.Local, Cache: volatile.Store{}},
		clusterClient: cluster.Client{Cache: volatile.Store{}},
	}
}

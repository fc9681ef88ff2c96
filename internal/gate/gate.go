// Package gate decides whether a node is ready for a pod, and waits until it is.
// ADD, CHECK, STATUS, wait and doctor all come through here.
package gate

import (
	"context"
	"slices"
	"time"

	"github.com/hnsgate/hnsgate/internal/boot"
	"github.com/hnsgate/hnsgate/internal/config"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
	"github.com/hnsgate/hnsgate/pkg/subnetenv"
)

// LookLimit bounds a look that is not part of a wait.
const LookLimit = 2 * time.Second

// Gate judges one config on one host.
type Gate struct {
	Host          Host
	Config        config.Config
	BinDirs       []string
	ReadOnly      bool // the boot check remembers nothing
	IgnoreReloads bool // the caller is not the runtime, so no reload waits for it
	AddressOnly   bool // in place of a network, any adapter must hold the node IP
}

// Host is what differs between Windows, Linux and a node in virtual time.
// Files are always the real ones.
type Host struct {
	hnsready.Host
	HasHNS bool
	Boot   boot.Host
	// Addresses returns a text that changes when an address does. It costs far
	// less than Adapters, and is needed only with HNS.
	Addresses func(context.Context) string
	// Watch is [watch.Paths].
	Watch func(ctx context.Context, paths []string) <-chan struct{}
	// NewTurn returns a turn among the waiters that give the same key.
	NewTurn func(key string) Turn
}

// Turn is the right to poll.
type Turn interface {
	Take(context.Context) // returns when it is held or the context ends
	Leave()
}

// Alone is Host.NewTurn for a host on which looking costs nothing worth sharing.
func Alone(string) Turn { return alone{} }

type alone struct{}

func (alone) Take(context.Context) {}
func (alone) Leave()               {}

// Report is what one look found.
type Report struct {
	Verdicts []hnsready.Verdict
	Config   config.Config // after following its source, if that could be read
	Needs    config.Needs
	Env      subnetenv.Env // zero unless a valid subnet.env was read
	Plugin   string        // the real plugin's file, if it was found
	Warning  string
}

// Verdict returns the first check that failed, or else a verdict that is Ready.
func (r Report) Verdict() hnsready.Verdict {
	if i := slices.IndexFunc(r.Verdicts, failed); i >= 0 {
		return r.Verdicts[i]
	}
	return hnsready.Verdict{State: hnsready.Holds}
}

func failed(v hnsready.Verdict) bool { return v.State == hnsready.Fails }

// Survey takes one look, of LookLimit at most, that goes on past failing checks.
func (g *Gate) Survey(ctx context.Context) Report {
	ctx, cancel := context.WithTimeout(ctx, LookLimit)
	defer cancel()
	return g.look(ctx, true)
}

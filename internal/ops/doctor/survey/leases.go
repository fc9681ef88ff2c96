package survey

import (
	"context"
	"encoding/hex"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/netconf/jsonobj"
	"github.com/hnsgate/hnsgate/internal/sys/files"
)

// Leases are the addresses that host-local has given out. They are zero if host-local is not in use.
type Leases struct {
	Pool
	List []Lease
	// At is when they were read.
	At time.Time
}

// Lease is one file in host-local's store.
type Lease struct {
	Address netip.Addr
	Written time.Time
	// Sandbox is empty for any other owner, such as kube-proxy, which takes its source VIP under a made-up name.
	Sandbox string `json:",omitzero"`
	// IsInUse is true if that sandbox runs, or if it is not known which sandboxes do.
	IsInUse bool `json:",omitzero"`
}

// readLeases must come after readPods, so that a pod that was added in between has a young lease.
func (s *Surveyor) readLeases(ctx context.Context, n Node, entry jsonobj.Object) Leases {
	subnet := n.Gate.Env.IPv4.Subnet
	if subnets := n.Gate.PodNetwork().Subnets; !subnet.IsValid() && len(subnets) > 0 {
		subnet = subnets[0]
	}
	pool, ok := PoolOf(entry, n.Gate.Needs, subnet, filepath.Dir(s.Machine.StateDir()))
	if !ok {
		return Leases{}
	}
	if time.Since(s.last.Leases.At) < slowInterval {
		return s.last.Leases
	}
	pool.Dir = files.Abs(pool.Dir)

	known := map[netip.Addr]Lease{}
	for _, lease := range s.last.Leases.List {
		known[lease.Address] = lease
	}
	// The store is absent until the first pod. With no leases to show, the finding says nothing.
	list, _ := answer.Within(ctx, listTimeout, func() ([]Lease, error) { return listLeases(pool.Dir, known) })
	markInUse(list, n.Pods)
	return Leases{Pool: pool, List: list, At: time.Now()}
}

func markInUse(leases []Lease, pods Pods) {
	running := map[string]bool{}
	for _, p := range pods.List {
		running[p.Sandbox] = !p.NotRunning
	}
	noneWasRead := pods.Fault != nil && len(pods.List) == 0
	mayLackPods := noneWasRead || pods.Unreadable != nil
	for i := range leases {
		leases[i].IsInUse = running[leases[i].Sandbox] || mayLackPods
	}
}

// listLeases returns the leases in dir. It opens only the files that have changed since they became known.
func listLeases(dir string, known map[netip.Addr]Lease) ([]Lease, error) {
	var list []Lease
	entries, err := os.ReadDir(dir)
	for _, e := range entries {
		// On Windows, host-local spells the colons of an IPv6 address as underscores.
		address, err := netip.ParseAddr(strings.ReplaceAll(e.Name(), "_", ":"))
		if err != nil {
			continue
		}
		info, err := e.Info()
		if err != nil {
			continue
		}
		lease := known[address]
		if !lease.Written.Equal(info.ModTime()) {
			lease = Lease{Address: address, Written: info.ModTime(), Sandbox: sandboxOfLease(filepath.Join(dir, e.Name()))}
		}
		list = append(list, lease)
	}
	return list, err
}

// sandboxOfLease returns the first line of a lease's file if that is a sandbox's ID, and otherwise "".
func sandboxOfLease(path string) string {
	const (
		maxSize = 1 << 10
		idBytes = 32
	)
	content, err := files.ReadTrusted(path, maxSize)
	if err != nil {
		return ""
	}
	owner, _, _ := strings.Cut(strings.ReplaceAll(string(content), "\r", ""), "\n")
	id, err := hex.DecodeString(owner)
	if err != nil || len(id) != idBytes {
		return ""
	}
	return owner
}

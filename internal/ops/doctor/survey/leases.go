package survey

import (
	"cmp"
	"context"
	"encoding/hex"
	"encoding/json"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/internal/netconf/jsonobj"
	"github.com/hnsgate/hnsgate/internal/sys/files"
)

// Leases are host-local's. They are zero if that is not in use.
type Leases struct {
	Pool
	List []Lease
	At   time.Time
}

// Lease is one file of its store.
type Lease struct {
	Address netip.Addr
	Written time.Time
	// Sandbox is empty for any other owner, such as kube-proxy, which takes its source VIP under a made-up name.
	Sandbox string `json:",omitzero"`
	IsInUse bool   `json:",omitzero"` // that sandbox runs, or that is unknown
}

// readLeases comes after the pods, so that one which was added in between has a young lease.
func (s *Surveyor) readLeases(ctx context.Context, n Node, entry jsonobj.Object) Leases {
	subnet := n.Gate.Env.IPv4.Subnet
	if subnets := n.Gate.PodNetwork().Subnets; !subnet.IsValid() && len(subnets) > 0 {
		subnet = subnets[0]
	}
	pool, ok := PoolOf(entry, n.Gate.Needs, subnet, filepath.Dir(s.Machine.StateDir()))
	if !ok {
		return Leases{}
	} else if time.Since(s.last.Leases.At) < slowInterval {
		return s.last.Leases
	}
	pool.Dir = files.Abs(pool.Dir)
	running, known := map[string]bool{}, map[netip.Addr]Lease{}
	for _, p := range n.Pods.List {
		running[p.Sandbox] = !p.NotRunning
	}
	for _, lease := range s.last.Leases.List {
		known[lease.Address] = lease
	}
	// The store may be absent.
	list, _ := answer.Within(ctx, s.Timeout, func() ([]Lease, error) { return listLeases(pool.Dir, known) })
	isUnknown := n.Pods.Unreadable != nil || n.Pods.Fault != nil && len(running) == 0
	for i := range list {
		list[i].IsInUse = running[list[i].Sandbox] || isUnknown
	}
	return Leases{pool, list, time.Now()}
}

func listLeases(dir string, known map[netip.Addr]Lease) (list []Lease, err error) {
	entries, err := os.ReadDir(dir)
	for _, e := range entries {
		address, errName := netip.ParseAddr(strings.ReplaceAll(e.Name(), "_", ":")) // as IPv6 is spelt on Windows
		info, errInfo := e.Info()
		if errName != nil || errInfo != nil {
			continue
		}
		lease := known[address]
		if !lease.Written.Equal(info.ModTime()) {
			lease = Lease{Address: address, Written: info.ModTime()}
			content, _ := files.ReadTrusted(filepath.Join(dir, e.Name()), 1<<10) // unreadable, it still counts as taken
			owner, _, _ := strings.Cut(strings.ReplaceAll(string(content), "\r", ""), "\n")
			if id, err := hex.DecodeString(owner); err == nil && len(id) == 32 {
				lease.Sandbox = owner
			}
		}
		list = append(list, lease)
	}
	return list, err
}

// Pool is where host-local takes the pods' addresses from.
type Pool struct {
	Dir    string
	Ranges []Range
}

// Range is one of host-local's. All but its subnet may be left out.
type Range struct {
	Subnet                        string
	RangeStart, RangeEnd, Gateway netip.Addr
}

// PoolOf returns the pool of an entry that uses host-local. subnet is the node's, for an entry that names none,
// and cniDir is /var/lib/cni.
func PoolOf(entry jsonobj.Object, n gate.Needs, subnet netip.Prefix, cniDir string) (pool Pool, ok bool) {
	var ipam struct {
		Range
		DataDir string
		Ranges  [][]Range
	}
	_ = json.Unmarshal(entry.Get("ipam"), &ipam) // flannel's entry need not have one
	store := cmp.Or(ipam.DataDir, filepath.Join(cniDir, "networks"))
	pool = Pool{Dir: filepath.Join(store, entry.Text("name")), Ranges: []Range{ipam.Range}}
	if len(ipam.Ranges) > 0 && n.SubnetFile == "" {
		pool.Ranges = ipam.Ranges[0]
	}
	for i, r := range pool.Ranges {
		if n.SubnetFile != "" || r.Subnet == "usePodCidr" {
			pool.Ranges[i].Subnet = subnet.String()
		}
	}
	return pool, slices.Contains(n.Delegates, "host-local")
}

// HasFree reports whether host-local would find an address. It is true if a range is not known.
func (p Pool) HasFree(isTaken map[netip.Addr]bool) bool {
	const maxRanges = 16
	if len(p.Ranges) > maxRanges {
		return true
	}
	for _, r := range p.Ranges {
		subnet, err := netip.ParsePrefix(r.Subnet)
		if err != nil {
			return true
		}
		first := subnet.Masked().Addr().Next()
		// The subnet's last address is the broadcast.
		for ip := cmp.Or(r.RangeStart, first); subnet.Contains(ip.Next()) && ip != r.RangeEnd.Next(); ip = ip.Next() {
			if !isTaken[ip] && ip != cmp.Or(r.Gateway, first) {
				return true
			}
		}
	}
	return len(p.Ranges) == 0
}

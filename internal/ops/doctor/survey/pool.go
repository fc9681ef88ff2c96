package survey

import (
	"cmp"
	"encoding/json"
	"net/netip"
	"path/filepath"
	"slices"

	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/internal/netconf/jsonobj"
)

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

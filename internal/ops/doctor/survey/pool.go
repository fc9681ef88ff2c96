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

// Range is one range in host-local's config. All but its subnet may be left out.
type Range struct {
	Subnet                        string
	RangeStart, RangeEnd, Gateway netip.Addr
}

// PoolOf returns the pool of an entry. ok is false if the entry does not use host-local.
// subnet is the node's, for an entry that names none, and cniDir is /var/lib/cni.
func PoolOf(entry jsonobj.Object, n gate.Needs, subnet netip.Prefix, cniDir string) (pool Pool, ok bool) {
	var ipam struct {
		Range
		DataDir string
		Ranges  [][]Range
	}
	// flannel's entry need not have an ipam. Whatever is missing gets its default below.
	_ = json.Unmarshal(entry.Get("ipam"), &ipam)
	store := cmp.Or(ipam.DataDir, filepath.Join(cniDir, "networks"))
	pool = Pool{Dir: filepath.Join(store, entry.Text("name")), Ranges: []Range{ipam.Range}}

	// flannel puts the node's lease in place of any subnet in the entry.
	isFlannel := n.SubnetFile != ""
	if len(ipam.Ranges) > 0 && !isFlannel {
		pool.Ranges = ipam.Ranges[0]
	}
	for i, r := range pool.Ranges {
		if isFlannel || r.Subnet == "usePodCidr" {
			pool.Ranges[i].Subnet = subnet.String()
		}
	}
	return pool, slices.Contains(n.Delegates, "host-local")
}

// HasFree reports whether host-local would find an address. It is true if a range is not known.
func (p Pool) HasFree(isTaken map[netip.Addr]bool) bool {
	const maxRanges = 16
	if len(p.Ranges) == 0 || len(p.Ranges) > maxRanges {
		return true
	}
	return slices.ContainsFunc(p.Ranges, func(r Range) bool { return r.hasFree(isTaken) })
}

func (r Range) hasFree(isTaken map[netip.Addr]bool) bool {
	subnet, err := netip.ParsePrefix(r.Subnet)
	if err != nil {
		return true
	}
	first := subnet.Masked().Addr().Next()
	start := cmp.Or(r.RangeStart, first)
	gateway := cmp.Or(r.Gateway, first)
	// Without a RangeEnd this is the zero address, which no ip equals.
	pastEnd := r.RangeEnd.Next()
	// The subnet's last address is the broadcast, so the loop stops short of it.
	for ip := start; ip != pastEnd && subnet.Contains(ip.Next()); ip = ip.Next() {
		if !isTaken[ip] && ip != gateway {
			return true
		}
	}
	return false
}

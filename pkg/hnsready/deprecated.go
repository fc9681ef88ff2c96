package hnsready

import "net/netip"

// Holds is an earlier name.
//
// Deprecated: Use [Passes].
const Holds = Passes

// Hold is an earlier name.
//
// Deprecated: Use [Pass].
func Hold(seen string) Verdict { return Pass(seen) }

// Holding is an earlier name.
//
// Deprecated: Use [AdaptersWith].
func Holding(adapters []Adapter, want netip.Prefix) (owners []Adapter, obstacle string) {
	return AdaptersWith(adapters, want)
}

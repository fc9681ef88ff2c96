// Package subnetenv parses and validates flannel's subnet.env.
//
// flanneld on Windows rewrites that file in place, so a reader can catch it half written; such a file is never valid
// here. A file that a person saved (a byte order mark, UTF-16, quotes, spaces, export, comments, other letter case)
// reads the same as one that flanneld wrote. A line that flannel ignores is ignored.
package subnetenv

import (
	"errors"
	"fmt"
	"net/netip"
	"strings"
)

const (
	// DefaultPath is where flanneld writes the file. On Windows it is on the current drive.
	DefaultPath = "/run/flannel/subnet.env"
	// MaxSize is the largest file that is read. flanneld writes about 200 bytes.
	MaxSize = 64 << 10
)

// ErrIncomplete is wrapped by the error for a file that lacks a key or ends in
// the middle of a line. Its writer may not have finished.
var ErrIncomplete = errors.New("the file is incomplete")

// Env is the content of a valid subnet.env. It has IPv4, IPv6 or both.
type Env struct {
	IPv4, IPv6 Family
	MTU        uint32
	IPMasq     bool
	// Quirk is empty if flannel's own CNI plugin reads the file correctly.
	// Otherwise it says what that plugin would reject or misread.
	Quirk string
	// LosesIPMasq is true if flannel's plugin accepts the file despite the quirk, but reads IPMasq as false.
	LosesIPMasq bool `json:",omitzero"`
	// Warning names something in the file that flannel passes over, but that was probably not meant.
	Warning string `json:",omitzero"`
}

// Family is the addressing of one IP version. It is zero if the file has none.
type Family struct {
	// Networks are the ranges of the whole cluster.
	Networks []netip.Prefix
	// Subnet is this node's lease as written, in gateway form: 10.42.2.1/24.
	// Its Masked method gives the form that HNS uses.
	Subnet netip.Prefix
}

// Error is a fault in the content of a file.
type Error struct {
	Line int    // counts from 1, and is 0 if the key is missing from the file
	Key  string // is empty if the line has no key
	Err  error
}

// Error names the line and the key, where there is one.
func (e *Error) Error() string {
	switch {
	case e.Line == 0:
		return fmt.Sprintf("%s is missing: %v", e.Key, e.Err)
	case e.Key == "":
		return fmt.Sprintf("line %d: %v", e.Line, e.Err)
	}
	return fmt.Sprintf("line %d: %s: %v", e.Line, e.Key, e.Err)
}

// Unwrap returns Err.
func (e *Error) Unwrap() error { return e.Err }

// OutsideError is the Err of an [Error] for a lease that lies outside the cluster's
// network. The file is otherwise valid, and flannel accepts it.
type OutsideError struct {
	Env    Env
	Family Family // the IP version whose lease is outside
}

// Error names the lease and the networks.
func (e *OutsideError) Error() string {
	return fmt.Sprintf("%s is outside the network %s", e.Family.Subnet, e.Family.networkList())
}

// String returns the file as flanneld would write it.
func (e Env) String() string {
	return e.IPv4.lines(keyNetwork, keySubnet) + e.IPv6.lines(keyNetwork6, keySubnet6) +
		fmt.Sprintf("%s=%d\n%s=%t\n", keyMTU, e.MTU, keyIPMasq, e.IPMasq)
}

func (f Family) lines(networkKey, subnetKey string) string {
	if !f.Subnet.IsValid() {
		return ""
	}
	return fmt.Sprintf("%s=%s\n%s=%s\n", networkKey, f.networkList(), subnetKey, f.Subnet)
}

func (f Family) networkList() string {
	list := make([]string, len(f.Networks))
	for i, n := range f.Networks {
		list[i] = n.String()
	}
	return strings.Join(list, ",")
}

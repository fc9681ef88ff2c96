// Package subnetenv parses and validates flannel's subnet.env.
//
// flanneld on Windows rewrites that file in place, so a reader can catch it half written; such a file is never valid
// here. A file that a person saved (a byte order mark, UTF-16, quotes, spaces, export, comments, other letter case)
// reads the same as one that flanneld wrote. A line that flannel ignores is ignored.
package subnetenv

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/sys/textfile"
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
	// LosesIPMasq is whether that plugin accepts the file all the same, and only reads IPMasq as false.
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
	Line int    // from 1; 0 if Key is missing
	Key  string // empty if the line has none
	Err  error
}

func (e *Error) Error() string {
	switch {
	case e.Line == 0:
		return fmt.Sprintf("%s is missing: %v", e.Key, e.Err)
	case e.Key == "":
		return fmt.Sprintf("line %d: %v", e.Line, e.Err)
	}
	return fmt.Sprintf("line %d: %s: %v", e.Line, e.Key, e.Err)
}

func (e *Error) Unwrap() error { return e.Err }

// OutsideError is the Err of an [Error] for a lease that lies outside the cluster's
// network. The file is otherwise valid, and flannel accepts it.
type OutsideError struct {
	Env    Env
	Family Family // the one at fault
}

func (e *OutsideError) Error() string {
	return fmt.Sprintf("%s is outside the network %s", e.Family.Subnet, e.Family.networkList())
}

// Wait loads the file at path until flannel would accept it or ctx ends. So unlike [Load] it returns no
// [OutsideError]. Its error wraps both the context's error and the last one of Load.
func Wait(ctx context.Context, path string) (Env, error) {
	const interval = 50 * time.Millisecond
	var cache Cache
	for {
		env, err := cache.Load(path)
		if outside, ok := errors.AsType[*OutsideError](err); ok {
			return outside.Env, nil
		} else if err == nil {
			return env, nil
		}
		if !answer.Sleep(ctx, interval) {
			return Env{}, fmt.Errorf("%w: %w", ctx.Err(), err)
		}
	}
}

// Cache is for a program that polls the file. On Windows an open handle makes flanneld's rename
// fail, and up to 0.28.7 flanneld tries that once. The zero Cache is ready, and safe for concurrent use.
type Cache struct{ last atomic.Pointer[loaded] }

type loaded struct {
	path string
	info fs.FileInfo
	env  Env
	err  error
}

// Load is [Load], except that it opens the file again only when its size or its time has changed.
func (c *Cache) Load(path string) (Env, error) {
	info, _ := os.Stat(path) // Load reports any error
	if last := c.last.Load(); last != nil && last.path == path && textfile.IsUnchanged(last.info, info) {
		return last.env, last.err
	}
	env, err := Load(path)
	if _, isOfContent := errors.AsType[*Error](err); err == nil || isOfContent {
		c.last.Store(&loaded{path, info, env, err})
	}
	return env, err
}

// Load reads and parses the file at path. Anything but a regular file of at
// most MaxSize bytes is refused at once. The error is an [fs.PathError].
func Load(path string) (Env, error) {
	data, err := textfile.Read(path, MaxSize)
	if err != nil {
		return Env{}, err
	}
	env, err := Parse(data)
	if err != nil {
		return Env{}, &fs.PathError{Op: "parse", Path: path, Err: err}
	}
	return env, nil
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

package profile

import (
	"context"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/internal/netconf"
	"github.com/hnsgate/hnsgate/internal/netconf/jsonobj"
	"github.com/hnsgate/hnsgate/internal/sys/files"
)

// Entry is a plugin entry of a CNI config, as one of hnsgate's programs takes it.
type Entry struct {
	netconf.Config
	Profile Profile
	BinDirs []string
	// IsUnwrapped is set if the entry names the real plugin, so that no runtime calls hnsgate for it.
	IsUnwrapped bool
}

// Parse reads an entry as a runtime passes it. With an error, it returns what [netconf.Parse] could read.
func (p Profile) Parse(entry []byte, binDirs []string) (Entry, error) {
	conf, err := netconf.Parse(entry, p.Plugins[0])
	return Entry{Config: conf, Profile: p, BinDirs: binDirs}, err
}

// Needs returns what the entry requires of the node. Those of a zero config are the usual ones.
func (e Entry) Needs() gate.Needs {
	n := e.Profile.Usual
	if e.Entry != nil {
		n = e.Profile.Needs(e.Config)
	}
	n.BinDirs = e.BinDirs
	n.IsNotEnforced = e.IsUnwrapped || e.DelegateOnTimeout
	return n
}

// Look reads the source, and runs the checks that follow from it.
// It returns the entry as [Entry.Follow] does, and the look. A source that cannot be read fails its check.
func (e Entry) Look(ctx context.Context, m gate.Machine, limits gate.Limits) (Entry, gate.Look) {
	followed, err := e.Follow(ctx, limits.ForRead())
	subject := gate.Subject{
		Machine: m,
		Needs:   followed.Needs(),
		Source:  gate.File{Path: e.Source, Fault: files.FaultOf(err)},
	}
	return followed, subject.Look(ctx, limits)
}

// Follow returns e with the real plugin's entry as its source has that now. With an error it returns e itself.
func (e Entry) Follow(ctx context.Context, limit time.Duration) (Entry, error) {
	path := e.Source
	if path == "" {
		return e, nil
	}
	source, err := answer.Within(ctx, limit, func() (netconf.File, error) {
		return netconf.LoadFile(path)
	})
	if err != nil {
		return e, err
	}

	plugin := netconf.PluginName(e.Plugin)
	isNamed := func(entry jsonobj.Object) bool { return netconf.Type(entry) == plugin }
	if i := slices.IndexFunc(source.Entries, isNamed); i >= 0 {
		return e.with(source.Entries[i]), nil
	}
	// The distribution may have changed to another of the plugins that this program wraps.
	if i := e.Profile.WrappableIn(source); i >= 0 {
		// A plugin that the operator has named by a file name of its own stays the one to run.
		if slices.Contains(e.Profile.Plugins, plugin) {
			e.Plugin = netconf.Type(source.Entries[i])
		}
		return e.with(source.Entries[i]), nil
	}
	// The source may have been wrapped by hand.
	if i := e.Profile.WrapperIn(source); i >= 0 {
		return e.with(source.Entries[i]), nil
	}
	err = fmt.Errorf("it has no entry of type %s, only %.40q", e.Plugin, source.Types())
	return e, &fs.PathError{Op: "follow", Path: path, Err: err}
}

// with returns e with this entry for the real plugin.
func (e Entry) with(entry jsonobj.Object) Entry {
	e.Config = e.WithEntry(entry)
	return e
}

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
}

// Parse reads an entry as a runtime passes it. With an error see [netconf.Parse].
func (p Profile) Parse(entry []byte, binDirs []string) (Entry, error) {
	conf, err := netconf.Parse(entry, p.Plugins[0])
	return Entry{conf, p, binDirs}, err
}

// Needs returns what the entry requires of the node. Those of a zero config are the usual ones.
func (e Entry) Needs() gate.Needs {
	n := e.Profile.Usual
	if e.Entry != nil {
		n = e.Profile.Needs(e.Config)
	}
	n.BinDirs = e.BinDirs
	return n
}

// Follow returns e with the real plugin's entry as its source has that now. With an error it returns e itself.
func (e Entry) Follow(ctx context.Context, limit time.Duration) (Entry, error) {
	path := e.Source
	if path == "" {
		return e, nil
	}
	source, err := answer.Within(ctx, limit, func() (netconf.File, error) { return netconf.LoadFile(path) })
	if err != nil {
		return e, err
	}
	// The distribution may have changed to another of the plugins that this program wraps.
	isNamed := func(entry jsonobj.Object) bool { return netconf.Type(entry) == netconf.PluginName(e.Plugin) }
	followed, i := e, slices.IndexFunc(source.Entries, isNamed)
	if other := e.Profile.WrappableIn(source); i < 0 && other >= 0 {
		i = other
		if slices.Contains(e.Profile.Plugins, netconf.PluginName(e.Plugin)) {
			followed.Plugin = netconf.Type(source.Entries[i])
		}
	} else if i < 0 { // it may have been wrapped by hand
		i = e.Profile.WrapperIn(source)
	}
	if i < 0 {
		err := fmt.Errorf("it has no entry of type %s, only %.40q", e.Plugin, source.Types())
		return e, &fs.PathError{Op: "follow", Path: path, Err: err}
	}
	followed.Config = followed.WithEntry(source.Entries[i])
	return followed, nil
}

// Look reads the source, and runs the checks that follow from it.
func (e Entry) Look(ctx context.Context, m gate.Machine, limits gate.Limits) (followed Entry, look gate.Look) {
	followed, err := e.Follow(ctx, limits.ForRead())
	source := gate.File{Path: e.Source, Fault: files.FaultOf(err)}
	return followed, gate.Subject{Machine: m, Needs: followed.Needs(), Source: source}.Look(ctx, limits)
}

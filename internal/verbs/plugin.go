package verbs

import (
	"context"
	"fmt"
	"os"

	"github.com/hnsgate/hnsgate/internal/delegate"
	"github.com/hnsgate/hnsgate/internal/eventlog"
	"github.com/hnsgate/hnsgate/internal/fspath"
	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/internal/jsonobj"
)

// running is the real plugin at work.
type running struct {
	*delegate.Process
	version string // that it was spoken to in
	cleanUp func()
}

// firstWith holds the CNI versions that brought the later verbs.
var firstWith = map[string]string{"CHECK": "0.4.0", "STATUS": delegate.Latest, "GC": delegate.Latest}

// startUnchecked is start without a look. If the source cannot be read, the
// entry's own copy serves.
func (c *call) startUnchecked(ctx context.Context) (*running, error) {
	limited, cancel := context.WithTimeout(ctx, gate.LookLimit)
	defer cancel()
	conf, _ := gate.Follow(limited, c.gate.Config)
	plugin, err := c.start(ctx, gate.Report{Config: conf, Needs: conf.Needs()})
	if err != nil {
		err = fmt.Errorf("the real plugin cannot be started: %s", fspath.Describe(err))
		c.log.Add(eventlog.Failed, "", err.Error(), 0)
	}
	return plugin, err
}

// start starts the real plugin on what the report found. It returns nil if there
// is nothing to run: in gate-only mode, or for a verb that the plugin lacks.
func (c *call) start(ctx context.Context, r gate.Report) (plugin *running, err error) {
	if r.Config.GateOnly {
		return nil, nil
	}
	if r.Plugin == "" {
		if r.Plugin, err = c.find(ctx, r.Config.Plugin); err != nil {
			return nil, err
		}
	}
	entry := r.Config.ForPlugin()
	plugin = &running{version: r.Config.CNIVersion(), cleanUp: func() {}}
	if plugin.version == delegate.Latest {
		if plugin.version, err = c.negotiate(ctx, r); err != nil || plugin.version < firstWith[c.verb] {
			return nil, err
		}
		if entry, err = downgrade(entry, plugin.version); err != nil {
			return nil, err
		}
	}
	if r.Env.Quirk != "" && c.verb == "ADD" {
		var path string
		if path, plugin.cleanUp, err = cleanCopy(r.Env); err != nil {
			return nil, err
		}
		entry = entry.WithText("subnetFile", path)
	}
	if plugin.Process, err = delegate.Start(ctx, r.Plugin, c.verb, entry.Bytes()); err != nil {
		plugin.cleanUp()
		return nil, err
	}
	return plugin, nil
}

func (c *call) find(ctx context.Context, name string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, gate.LookLimit)
	defer cancel()
	return c.gate.FindPlugin(ctx, name)
}

// negotiate asks flannel's delegate too, because flannel hands its version on.
func (c *call) negotiate(ctx context.Context, r gate.Report) (string, error) {
	chain := []string{r.Plugin}
	if r.Needs.Delegate != "" {
		if path, err := c.find(ctx, r.Needs.Delegate); err == nil {
			chain = append(chain, path)
		}
	}
	return delegate.Negotiate(ctx, chain...)
}

func downgrade(entry jsonobj.Object, version string) (jsonobj.Object, error) {
	if version == delegate.Latest {
		return entry, nil
	}
	if previous := entry.Get("prevResult"); previous != nil {
		converted, err := delegate.Convert(previous, delegate.Latest, version)
		if err != nil {
			return nil, fmt.Errorf("prevResult: %w", err)
		}
		entry = entry.With("prevResult", converted)
	}
	return entry.WithText("cniVersion", version), nil
}

// finish waits for the real plugin and passes on all that it said.
func (c *call) finish(plugin *running) (err error) {
	if plugin == nil {
		return nil
	}
	out := plugin.Wait()
	plugin.cleanUp()
	_, _ = os.Stderr.Write(out.Stderr)
	if asked := c.gate.Config.CNIVersion(); c.verb == "ADD" && out.ExitCode == 0 && plugin.version != asked {
		if out.Stdout, err = delegate.Convert(out.Stdout, plugin.version, asked); err != nil {
			return err
		}
	}
	_, err = os.Stdout.Write(out.Stdout)
	if c.exitCode = out.ExitCode; c.exitCode != 0 {
		// Its message is not logged, as it may quote the config.
		c.log.Add(eventlog.Failed, "", fmt.Sprintf("the real plugin exited with code %d", c.exitCode), 0)
		return errRelayed
	}
	return err
}

package cniplugin

import (
	"context"

	"github.com/hnsgate/hnsgate/internal/check"
	"github.com/hnsgate/hnsgate/internal/eventlog"
	"github.com/hnsgate/hnsgate/internal/host"
)

// realPlugin is the real plugin at work.
type realPlugin struct {
	wait    func() host.Output
	version string // that it was spoken to in
	cleanUp func()
}

// start starts the real plugin on what the look found. It returns nil if there
// is nothing to run: in gate-only mode, or for a verb that the plugin lacks.
func (c *call) start(ctx context.Context, look *check.Look) (plugin *realPlugin, err error) {
	if look.Config.GateOnly {
		return nil, nil
	}
	path := look.PluginPath
	if path == "" {
		if path, err = c.find(ctx, look.Config.Plugin); err != nil {
			return nil, err
		}
	}
	entry := look.Config.ForPlugin()
	plugin = &realPlugin{version: look.Config.CNIVersion(), cleanUp: func() {}}
	if plugin.version == latestVersion {
		if plugin.version, err = c.negotiate(ctx, path, look.Needs.Delegates); err != nil || !hasVerb(plugin.version, c.Verb) {
			return nil, err
		}
		if entry, err = downgrade(entry, plugin.version); err != nil {
			return nil, err
		}
	}
	if look.Env.Quirk != "" && c.Verb == "ADD" {
		var clean string
		if clean, plugin.cleanUp, err = cleanCopy(c.Machine.StateDir(), look.Env); err != nil {
			return nil, err
		}
		entry = entry.WithText("subnetFile", clean)
	}
	if plugin.wait, err = c.Machine.Start(ctx, host.Command{Path: path, Env: []string{"CNI_COMMAND=" + c.Verb}, Stdin: entry.Bytes()}); err != nil {
		plugin.cleanUp()
		return nil, err
	}
	return plugin, nil
}

func (c *call) find(ctx context.Context, name string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, check.LookLimit)
	defer cancel()
	return c.subject.FindPlugin(ctx, name)
}

// finish waits for the real plugin and returns its result. If it failed, its error is passed on.
func (c *call) finish(plugin *realPlugin) (result []byte, err error) {
	out := plugin.wait()
	plugin.cleanUp()
	_, _ = c.Stderr.Write(out.Stderr)
	if out.ExitCode != 0 {
		_, _ = c.Stdout.Write(out.Stdout)
		// Its message is not logged, as it may quote the config.
		c.log.Add(eventlog.Failed, check.Result{Seen: PluginExit(out.ExitCode).Error()}, 0)
		return nil, PluginExit(out.ExitCode)
	}
	if asked := c.subject.Config.CNIVersion(); c.Verb == "ADD" && plugin.version != asked {
		return convertResult(out.Stdout, plugin.version, asked)
	}
	return out.Stdout, nil
}

// relay passes on all that the real plugin says, if there is one.
func (c *call) relay(plugin *realPlugin) error {
	if plugin == nil {
		return nil
	}
	result, err := c.finish(plugin)
	if err == nil {
		_, err = c.Stdout.Write(result)
	}
	return err
}

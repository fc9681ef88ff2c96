package cniplugin

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/containernetworking/cni/pkg/types"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/eventlog"
	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/internal/netconf"
	"github.com/hnsgate/hnsgate/internal/netconf/jsonobj"
	"github.com/hnsgate/hnsgate/internal/sys/process"
	"github.com/hnsgate/hnsgate/internal/sys/text"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// realPlugin is a real plugin that has been started.
type realPlugin struct {
	wait func() process.Output
	// version is the CNI version in which it was called.
	version string
	// temporary is a file to remove once it has ended, or "".
	temporary string
}

// start starts the real plugin on what the look found. It returns nil if there is nothing to run: for a gate-only
// entry, or for a verb that the plugin lacks. After an error the plugin has not run.
func (c *call) start(ctx context.Context, look gate.Look, limits gate.Limits) (*realPlugin, error) {
	if c.entry.GateOnly {
		return nil, nil
	}
	path, err := c.pluginPath(ctx, look, limits)
	if err != nil {
		return nil, err
	}

	entry := c.entry.ForPlugin()
	plugin := &realPlugin{version: c.entry.CNIVersion()}
	if plugin.version == latestVersion {
		plugin.version, err = c.negotiate(ctx, path, limits)
		if err != nil {
			return nil, err
		}
		if !hasVerb(plugin.version, c.Verb) {
			return nil, nil
		}
		entry, err = downgrade(entry, plugin.version)
		if err != nil {
			return nil, err
		}
	}
	if c.Verb == "ADD" && look.Reading.Env.Quirk != "" {
		entry, plugin.temporary = c.withCleanSubnetFile(entry, look.Reading.Env)
	}

	plugin.wait, err = c.Machine.Start(ctx, process.Command{
		Path:   path,
		Env:    []string{"CNI_COMMAND=" + c.Verb},
		Stdin:  entry.Bytes(),
		Stderr: c.Stderr,
	})
	if err != nil {
		removeTemporary(plugin.temporary)
		return nil, err
	}
	return plugin, nil
}

// findTimeout is the least time that the search for the real plugin gets once a pod may start.
const findTimeout = 5 * time.Second

// pluginPath returns the real plugin's file. It searches only if the look has not found that.
func (c *call) pluginPath(ctx context.Context, look gate.Look, limits gate.Limits) (string, error) {
	if look.Of(gate.CheckPlugin).Ready() {
		return look.Reading.Plugin.Path, nil
	}
	// A slow look may have used up the limits. Unwrapped, the pod would not fail for that.
	limits.PerRead = findTimeout
	return c.find(ctx, c.entry.Plugin, limits)
}

// find returns the path of a plugin in CNI_PATH.
func (c *call) find(ctx context.Context, name string, limits gate.Limits) (string, error) {
	dirs := c.own.BinDirs
	return answer.Within(ctx, limits.ForRead(), func() (string, error) { return c.findPlugin(name, dirs) })
}

// finish waits for the real plugin, and returns its result in the version that the runtime asked for.
// If the plugin has failed, finish prints the plugin's own error and returns a [PluginExit].
func (c *call) finish(plugin *realPlugin) ([]byte, error) {
	out := plugin.wait()
	removeTemporary(plugin.temporary)
	if out.Flooded {
		err := fmt.Errorf("the real plugin printed over the limit of %d MiB, and was ended", process.MaxStdout>>20)
		c.logPluginFailure(err.Error())
		return nil, err
	}
	if out.ExitCode != 0 {
		exit := PluginExit(out.ExitCode)
		_, _ = c.Stdout.Write(out.Stdout) // If stdout is closed, the exit code must do.
		c.logPluginFailure(fmt.Sprintf("%v: %s", exit, ownMessage(out, c.entry.Entry)))
		return nil, exit
	}

	asked := c.entry.CNIVersion()
	if c.Verb == "ADD" && plugin.version != asked {
		return convertResult(out.Stdout, plugin.version, asked)
	}
	return out.Stdout, nil
}

func (c *call) logPluginFailure(seen string) {
	c.log.Add(eventlog.Failed, hnsready.Verdict{Reason: eventlog.PluginFailed, Seen: seen}, 0)
}

// ownMessage returns what a plugin that failed has said, as one line for the log.
// The plugin may have quoted its config, so the config's secrets are blanked.
func ownMessage(out process.Output, config jsonobj.Object) string {
	const (
		maxScanned = 64 << 10
		maxLogged  = 700
	)
	message := cmp.Or(string(bytes.TrimSpace(out.Stdout)), string(out.Stderr), "it said nothing")
	var failure types.Error
	if err := json.Unmarshal(out.Stdout, &failure); err == nil && failure.Msg != "" {
		message = failure.Error()
	}
	secrets := netconf.SecretsIn("", config.Bytes())
	message = text.Blanker(secrets).Replace(text.Start(message, maxScanned))
	return text.OneLine(text.Redact(message), maxLogged)
}

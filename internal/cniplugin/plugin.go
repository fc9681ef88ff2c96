package cniplugin

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/containernetworking/cni/pkg/types"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/eventlog"
	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/internal/sys/files"
	"github.com/hnsgate/hnsgate/internal/sys/process"
	"github.com/hnsgate/hnsgate/internal/sys/text"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// realPlugin is the real plugin at work.
type realPlugin struct {
	wait    func() process.Output
	version string // that it was spoken to in
	cleanUp func()
}

// start starts the real plugin on what the look found. It returns nil if there
// is nothing to run: in gate-only mode, or for a verb that the plugin lacks.
func (c *call) start(ctx context.Context, look gate.Look) (plugin *realPlugin, err error) {
	if look.Config.GateOnly {
		return nil, nil
	}
	path := look.Reading.Plugin.Path
	if fault := look.Reading.Plugin.Fault; fault != nil && !fault.Has(answer.Silence) {
		return nil, fault
	} else if path == "" || fault != nil {
		path, err = c.find(ctx, look.Config.Plugin)
		if err != nil {
			return nil, err
		}
	}
	entry := look.Config.ForPlugin()
	plugin = &realPlugin{version: look.Config.CNIVersion(), cleanUp: func() {}}
	if plugin.version == latestVersion {
		plugin.version, err = c.negotiate(ctx, path, look.Reading.Needs.Delegates)
		if err != nil || !hasVerb(plugin.version, c.Verb) {
			return nil, err
		}
		entry, err = downgrade(entry, plugin.version)
		if err != nil {
			return nil, err
		}
	}
	if look.Reading.Env.Quirk != "" && c.Verb == "ADD" {
		if clean, cleanUp, err := cleanCopy(c.Machine.StateDir(), look.Reading.Env); err == nil {
			entry, plugin.cleanUp = entry.WithText("subnetFile", clean), cleanUp
		} else if look.Config.DelegateOnTimeout { // flannel gets the original, as it would without us
			c.log.Add(eventlog.Warning, hnsready.Verdict{Check: gate.SubnetFile, Seen: err.Error()}, 0)
		} else {
			return nil, err
		}
	}
	command := process.Command{Path: path, Env: []string{"CNI_COMMAND=" + c.Verb}, Stdin: entry.Bytes(), Stderr: c.Stderr}
	plugin.wait, err = c.Machine.Start(ctx, command)
	if err != nil {
		plugin.cleanUp()
		return nil, err
	}
	return plugin, nil
}

func (c *call) find(ctx context.Context, name string) (string, error) {
	return answer.Within(ctx, gate.LookLimit, func() (string, error) { return files.FindPlugin(name, c.subject.BinDirs) })
}

// finish waits for the real plugin and returns its result. If it failed, its error is passed on.
func (c *call) finish(plugin *realPlugin) (result []byte, err error) {
	out := plugin.wait()
	plugin.cleanUp()
	if out.Flooded {
		seen := fmt.Sprintf("the real plugin printed over the limit of %d MiB, and was ended", process.MaxStdout>>20)
		c.log.Add(eventlog.Failed, hnsready.Verdict{Reason: eventlog.PluginFailed, Seen: seen}, 0)
		return nil, errors.New(seen)
	}
	if out.ExitCode != 0 {
		_, _ = c.Stdout.Write(out.Stdout)
		c.log.Add(eventlog.Failed, hnsready.Verdict{Reason: eventlog.PluginFailed,
			Seen: fmt.Sprintf("%v: %s", PluginExit(out.ExitCode), ownMessage(out))}, 0)
		return nil, PluginExit(out.ExitCode)
	}
	if asked := c.subject.Config.CNIVersion(); c.Verb == "ADD" && plugin.version != asked {
		return convertResult(out.Stdout, plugin.version, asked)
	}
	return out.Stdout, nil
}

// ownMessage is what the pod's event shows of a plugin that failed.
func ownMessage(out process.Output) string {
	const limit = 700
	var failure types.Error
	if json.Unmarshal(out.Stdout, &failure) == nil && failure.Msg != "" {
		return text.OneLine(failure.Error(), limit)
	}
	return text.OneLine(cmp.Or(string(bytes.TrimSpace(out.Stdout)), string(out.Stderr), "it said nothing"), limit)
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

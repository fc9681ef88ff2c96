package cniplugin

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"

	"github.com/containernetworking/cni/pkg/types"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/eventlog"
	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/internal/netconf"
	"github.com/hnsgate/hnsgate/internal/netconf/jsonobj"
	"github.com/hnsgate/hnsgate/internal/sys/files"
	"github.com/hnsgate/hnsgate/internal/sys/process"
	"github.com/hnsgate/hnsgate/internal/sys/text"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
	"github.com/hnsgate/hnsgate/pkg/subnetenv"
)

type realPlugin struct {
	wait    func() process.Output
	version string // that it was spoken to in
	cleanUp func()
}

// start starts the real plugin on what the look found. It returns nil if there
// is nothing to run: in gate-only mode, or for a verb that the plugin lacks.
func (c *call) start(ctx context.Context, look gate.Look, limits gate.Limits) (plugin *realPlugin, err error) {
	if c.entry.GateOnly {
		return nil, nil
	}
	path := look.Reading.Plugin.Path
	if !look.Of(gate.CheckPlugin).Ready() {
		path, err = c.find(ctx, c.entry.Plugin, limits)
		if err != nil {
			return nil, err
		}
	}
	entry := c.entry.ForPlugin()
	plugin = &realPlugin{version: c.entry.CNIVersion(), cleanUp: func() {}}
	if plugin.version == latestVersion {
		plugin.version, err = c.negotiate(ctx, path, limits)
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
		} else { // flannel gets the original, as it would without us
			c.log.Add(eventlog.Warning, hnsready.Verdict{Check: gate.CheckSubnetFile, Seen: err.Error()}, 0)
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

func (c *call) find(ctx context.Context, name string, limits gate.Limits) (string, error) {
	dirs := c.own.BinDirs
	return answer.Within(ctx, limits.ForRead(), func() (string, error) { return gate.FindPlugin(name, dirs) })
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
			Seen: fmt.Sprintf("%v: %s", PluginExit(out.ExitCode), ownMessage(out, c.entry.Entry))}, 0)
		return nil, PluginExit(out.ExitCode)
	}
	if asked := c.entry.CNIVersion(); c.Verb == "ADD" && plugin.version != asked {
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

// ownMessage is what a plugin that failed has said, for the log. It may quote its config.
func ownMessage(out process.Output, config jsonobj.Object) string {
	message := cmp.Or(string(bytes.TrimSpace(out.Stdout)), string(out.Stderr), "it said nothing")
	if failure := new(types.Error); json.Unmarshal(out.Stdout, failure) == nil && failure.Msg != "" {
		message = failure.Error()
	}
	const scanned, logged = 64 << 10, 700
	message = text.Blanker(netconf.SecretsIn("", config.Bytes())).Replace(text.Start(message, scanned))
	return text.OneLine(text.Redact(message), logged)
}

// cleanCopy writes env the way flanneld would, for a flannel plugin that would misread the original. The copy is named
// after its content, so that pods share it and a killed call leaves nothing more behind.
func cleanCopy(stateDir string, env subnetenv.Env) (path string, cleanUp func(), err error) {
	content := env.String()
	path = filepath.Join(stateDir, fmt.Sprintf("subnet-%x.env", crc32.ChecksumIEEE([]byte(content))))

	if files.MakePrivateDir(stateDir) == nil {
		have, _ := files.ReadTrusted(path, subnetenv.MaxSize)
		if string(have) == content || files.WritePrivate(path, []byte(content)) == nil {
			return path, func() {}, nil
		}
	}

	// A state folder that cannot be written must not fail the pod.
	f, err := os.CreateTemp("", "hnsgate-*.env")
	if err == nil {
		cleanUp = func() { _ = os.Remove(f.Name()) }
		_, err = f.WriteString(content)
		err = errors.Join(err, f.Close())
		if err == nil {
			return f.Name(), cleanUp, nil
		}
		cleanUp()
	}
	return "", nil, fmt.Errorf("subnet.env needs a clean copy (%s), and neither %s nor %s can be written",
		env.Quirk, stateDir, os.TempDir())
}

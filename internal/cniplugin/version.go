package cniplugin

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/containernetworking/cni/pkg/types/create"
	"github.com/containernetworking/cni/pkg/version"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/internal/netconf/jsonobj"
	"github.com/hnsgate/hnsgate/internal/sys/process"
)

// latestVersion is the CNI version that has STATUS and GC, and the only one that is negotiated.
const latestVersion = "1.1.0"

// versionTimeout is how long a plugin gets to name its versions, at most.
const versionTimeout = 5 * time.Second

// atLeast reports whether have is the version want or a later one. It is false for a version that cannot be read.
func atLeast(have, want string) bool {
	ok, err := version.GreaterThanOrEqualTo(have, want)
	return err == nil && ok
}

func hasVerb(cniVersion, verb string) bool {
	switch verb {
	case "CHECK":
		return atLeast(cniVersion, "0.4.0")
	case "STATUS", "GC":
		return atLeast(cniVersion, latestVersion)
	}
	return true
}

// negotiate returns the highest version that the real plugin and its delegates all speak, because the plugin passes
// its version on to them. One that gives no usable answer is assumed to speak all, so that its own error shows later.
// The error says why the real plugin could not be started.
func (c *call) negotiate(ctx context.Context, plugin string, limits gate.Limits) (string, error) {
	// A VERSION call does no work, so it does not get all of a long wait.
	ctx, cancel := context.WithTimeout(ctx, min(limits.ForRead(), versionTimeout))
	defer cancel()
	paths := []string{plugin}
	for _, name := range c.entry.Needs().Delegates {
		if path, err := c.find(ctx, name, limits); err == nil {
			paths = append(paths, path)
		}
	}

	spoken := make([][]string, len(paths))
	errs := make([]error, len(paths))
	var wg sync.WaitGroup
	for i, path := range paths {
		wg.Go(func() {
			spoken[i], errs[i] = answer.Bounded(ctx, func() ([]string, error) { return c.versionsOf(ctx, path) })
		})
	}
	wg.Wait()

	timedOut := ctx.Err() != nil
	if pluginErr := errs[0]; pluginErr != nil && !timedOut {
		return "", pluginErr
	}
	return highestShared(spoken, timedOut), nil
}

// highestShared returns the highest version that is in every list but the nil ones.
// If there is none, it returns the version that the runtime asked for.
func highestShared(spoken [][]string, timedOut bool) string {
	// libcni lists the lowest version first.
	for _, v := range slices.Backward(version.All.SupportedVersions()) {
		if timedOut && v == latestVersion {
			// A plugin that was too slow to answer most likely speaks the version before, whose ADD is the same.
			continue
		}
		lacksIt := func(versions []string) bool { return versions != nil && !slices.Contains(versions, v) }
		if !slices.ContainsFunc(spoken, lacksIt) {
			return v
		}
	}
	return latestVersion
}

// versionsOf returns the versions that a plugin speaks, or nil if its answer cannot be read.
// The error says why it could not be started.
func (c *call) versionsOf(ctx context.Context, path string) ([]string, error) {
	wait, err := c.Machine.Start(ctx, process.Command{
		Path:  path,
		Env:   []string{"CNI_COMMAND=VERSION"},
		Stdin: []byte(`{"cniVersion":"` + latestVersion + `"}`),
	})
	if err != nil {
		return nil, err
	}
	out := wait()
	var decoder version.PluginDecoder
	if info, err := decoder.Decode(out.Stdout); err == nil {
		return info.SupportedVersions(), nil
	}
	return nil, nil
}

// downgrade returns an entry of the latest version as a plugin of the version to needs it.
func downgrade(entry jsonobj.Object, to string) (jsonobj.Object, error) {
	if previous := entry.Get("prevResult"); previous != nil && to != latestVersion {
		converted, err := convertResult(previous, latestVersion, to)
		if err != nil {
			return nil, fmt.Errorf("prevResult: %w", err)
		}
		entry = entry.With("prevResult", converted)
	}
	return entry.WithText("cniVersion", to), nil
}

// convertResult returns a CNI result in the version to. from is its version, unless the result states one.
func convertResult(result []byte, from, to string) (converted []byte, err error) {
	defer func() {
		// libcni panics on a null in a list.
		if r := recover(); r != nil {
			err = fmt.Errorf("converting a %s result to %s: it has an empty entry", from, to)
		}
	}()
	obj, err := jsonobj.Parse(result)
	if err != nil {
		return nil, fmt.Errorf("reading a %s result: %w", from, err)
	}
	if stated := obj.Text("cniVersion"); stated != "" {
		from = stated
	}
	if atLeast(from, "1.0.0") && atLeast(to, "1.0.0") {
		// These versions have the same shape, so the fields that libcni does not know can stay.
		return obj.WithText("cniVersion", to).Bytes(), nil
	}

	parsed, err := create.Create(from, obj.WithText("cniVersion", from).Bytes())
	if err != nil {
		return nil, fmt.Errorf("converting a %s result to %s: %w", from, to, err)
	}
	parsed, err = parsed.GetAsVersion(to)
	if err != nil {
		return nil, fmt.Errorf("converting a %s result to %s: %w", from, to, err)
	}
	return json.Marshal(parsed)
}

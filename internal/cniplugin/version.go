package cniplugin

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	"github.com/containernetworking/cni/pkg/types/create"
	"github.com/containernetworking/cni/pkg/version"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/internal/netconf/jsonobj"
	"github.com/hnsgate/hnsgate/internal/sys/process"
)

// latestVersion is the CNI version that has STATUS and GC, and the only one that is negotiated.
const latestVersion = "1.1.0"

// atLeast is false for a version that cannot be read.
func atLeast(have, want string) bool {
	ok, _ := version.GreaterThanOrEqualTo(have, want)
	return ok
}

func hasVerb(cniVersion, verb string) bool {
	since, later := map[string]string{"CHECK": "0.4.0", "STATUS": latestVersion, "GC": latestVersion}[verb]
	return !later || atLeast(cniVersion, since)
}

// negotiate returns the highest version that the real plugin and its delegates all speak, because it
// passes its version on. A plugin with no usable answer is assumed to speak all, so that its own error shows.
func (c *call) negotiate(ctx context.Context, plugin string, limits gate.Limits) (string, error) {
	// A VERSION call does no work, so it does not get all of a long wait.
	ctx, cancel := context.WithTimeout(ctx, min(limits.ForRead(), withoutWaiting().ForRead()))
	defer cancel()
	paths := []string{plugin}
	for _, name := range c.entry.Needs().Delegates {
		if path, err := c.find(ctx, name, limits); err == nil {
			paths = append(paths, path)
		}
	}
	spoken, errs := make([][]string, len(paths)), make([]error, len(paths))
	var wg sync.WaitGroup
	for i, path := range paths {
		wg.Go(func() {
			spoken[i], errs[i] = answer.Bounded(ctx, func() ([]string, error) { return c.versionsOf(ctx, path) })
		})
	}
	wg.Wait()
	if errs[0] != nil && ctx.Err() == nil {
		return "", errs[0]
	}

	shared := slices.Clone(version.All.SupportedVersions()) // the lowest first
	if ctx.Err() != nil {
		// A plugin that was too slow to answer most likely speaks the version before, whose ADD is the same.
		shared = slices.DeleteFunc(shared, func(v string) bool { return v == latestVersion })
	}
	for _, versions := range spoken {
		shared = slices.DeleteFunc(shared, func(v string) bool { return versions != nil && !slices.Contains(versions, v) })
	}
	if len(shared) == 0 {
		return latestVersion, nil
	}
	return shared[len(shared)-1], nil
}

// versionsOf returns nil if the plugin's answer cannot be read. Its error is from starting it.
func (c *call) versionsOf(ctx context.Context, path string) (versions []string, err error) {
	wait, err := c.Machine.Start(ctx, process.Command{
		Path: path, Env: []string{"CNI_COMMAND=VERSION"}, Stdin: []byte(`{"cniVersion":"` + latestVersion + `"}`),
	})
	if err != nil {
		return nil, err
	}
	if info, err := new(version.PluginDecoder).Decode(wait().Stdout); err == nil {
		versions = info.SupportedVersions()
	}
	return versions, nil
}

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

func convertResult(result []byte, from, to string) (converted []byte, err error) {
	defer func() {
		if recover() != nil { // libcni follows a null in a list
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
	if atLeast(from, "1.0.0") && atLeast(to, "1.0.0") { // the same shape: keep fields that libcni does not know
		return obj.WithText("cniVersion", to).Bytes(), nil
	}
	parsed, err := create.Create(from, obj.WithText("cniVersion", from).Bytes())
	if err == nil {
		parsed, err = parsed.GetAsVersion(to)
	}
	if err != nil {
		return nil, fmt.Errorf("converting a %s result to %s: %w", from, to, err)
	}
	return json.Marshal(parsed)
}

package delegate

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/containernetworking/cni/pkg/types/create"
	"github.com/containernetworking/cni/pkg/version"

	"github.com/hnsgate/hnsgate/internal/jsonobj"
)

// Latest is the CNI version that has STATUS and GC, and the only one that is negotiated.
const Latest = "1.1.0"

// versionLimit bounds a VERSION call, which does no work. STATUS has no deadline of its own.
const versionLimit = 5 * time.Second

// Negotiate returns the highest version that all the plugins speak. One that
// gives no usable answer is taken to speak all, so that its own error shows.
func Negotiate(ctx context.Context, paths ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, versionLimit)
	defer cancel()
	shared := slices.Clone(version.All.SupportedVersions())
	for _, path := range paths {
		p, err := Start(ctx, path, "VERSION", []byte(`{"cniVersion":"`+Latest+`"}`))
		if err != nil {
			return "", err
		}
		if info, err := new(version.PluginDecoder).Decode(p.Wait().Stdout); err == nil {
			shared = slices.DeleteFunc(shared, func(v string) bool { return !slices.Contains(info.SupportedVersions(), v) })
		}
	}
	if len(shared) == 0 {
		return Latest, nil
	}
	return slices.Max(shared), nil // the parts are single digits, so they sort as text
}

// Convert rewrites a result from one CNI version to another.
func Convert(result []byte, from, to string) (converted []byte, err error) {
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
	if from >= "1.0.0" && to >= "1.0.0" { // the same shape: keep fields that libcni does not know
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

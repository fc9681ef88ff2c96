package gate

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/containernetworking/cni/pkg/invoke"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/sys/files"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

func (r *reader) plugin(ctx context.Context) {
	name, dirs := r.Needs.Plugin, r.Needs.BinDirs
	if name != "" {
		path, err := answer.Within(ctx, r.limits.ForRead(), func() (string, error) { return FindPlugin(name, dirs) })
		r.Plugin = File{cmp.Or(path, "the bin folder"), files.FaultOf(err)}
	}
}

func pluginIsThere(r Reading) hnsready.Verdict {
	switch {
	case r.StartFault != nil:
		return Expecting(Fail(hnsready.Invalid, "the real plugin cannot be started: "+r.StartFault.Text,
			"if it is not just being replaced, install it again"), "the real plugin starts")

	case r.Plugin.Fault.Has(answer.Self):
		return r.Plugin.verdict(hnsready.Missing, "put the real plugin back, and keep the wrapper under a name of its own")
	}
	return r.Plugin.verdict(hnsready.Missing,
		"the distribution's installer puts it there: read its log, or correct readiness.plugin")
}

// errSelf means that the real plugin's file is this program, which would call itself for ever.
var errSelf = &answer.Fault{Kind: answer.Self, Text: "is this program itself, not the real plugin"}

// FindPlugin is LocatePlugin for the real plugin.
func FindPlugin(name string, dirs []string) (string, error) {
	path, err := LocatePlugin(name, dirs)
	if err == nil && isSelf(path) {
		return "", fmt.Errorf("%s %w", path, errSelf)
	}
	return path, err
}

// LocatePlugin returns the file that a runtime would run for the plugin name.
func LocatePlugin(name string, dirs []string) (string, error) {
	path, err := invoke.FindInPath(name, dirs)
	if err != nil {
		exe := invoke.ExecutableFileExtensions[0]
		return "", fmt.Errorf("there is no %s%s in %s", strings.TrimSuffix(name, exe), exe, strings.Join(dirs, " or "))
	}
	return files.Abs(path), nil
}

// isSelf knows links and copies. It reads only a file of exactly this program's size.
func isSelf(path string) bool {
	self, _ := os.Executable() // an error shows in the next line
	own, errOwn := os.Stat(self)
	other, errOther := os.Stat(path)
	if errOwn != nil || errOther != nil || own.Size() != other.Size() {
		return false
	}
	a, errA := os.ReadFile(self)
	b, errB := os.ReadFile(path)
	return errA == nil && errB == nil && bytes.Equal(a, b)
}

// NotStarted is the verdict after this error from starting the real plugin.
func NotStarted(err error) hnsready.Verdict {
	return Named(pluginIsThere(Reading{StartFault: files.FaultOf(err)}), CheckPlugin, "")
}

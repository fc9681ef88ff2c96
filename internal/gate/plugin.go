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

func (r *reader) readPlugin(ctx context.Context) {
	if r.Needs.Plugin == "" {
		return
	}
	// A read that is given up on goes on running, so it must not use r.
	needs := r.Needs
	path, err := answer.Within(ctx, r.limits.ForRead(), func() (string, error) {
		return FindPlugin(needs.Plugin, needs.BinDirs)
	})
	r.Plugin = File{Path: cmp.Or(path, "the bin folder"), Fault: files.FaultOf(err)}
}

func pluginIsThere(r Reading) hnsready.Verdict {
	if r.StartFault != nil {
		return cannotStart(r.StartFault)
	}
	remedy := "the distribution's installer puts it there: see that it has run, or correct readiness.plugin"
	if r.Plugin.Fault.Has(answer.Self) {
		remedy = "put the real plugin back, and keep the wrapper under a name of its own"
	}
	return r.Plugin.verdict(hnsready.Missing, remedy)
}

// NotStarted returns the verdict after this error from starting the real plugin.
func NotStarted(err error) hnsready.Verdict {
	return cannotStart(files.FaultOf(err))
}

func cannotStart(fault *answer.Fault) hnsready.Verdict {
	v := hnsready.Fail(hnsready.Invalid, "the real plugin cannot be started: "+fault.Text,
		"if it is not just being replaced, install it again")
	return Named(v, CheckPlugin, "the real plugin starts")
}

// errSelf means that the real plugin's file is this program, which would call itself for ever.
var errSelf = &answer.Fault{Kind: answer.Self, Text: "is this program itself, not the real plugin"}

// FindPlugin returns the file of the real plugin. It is [LocatePlugin], but refuses this program's own file.
func FindPlugin(name string, dirs []string) (string, error) {
	path, err := LocatePlugin(name, dirs)
	if err != nil {
		return "", err
	}
	if isSelf(path) {
		return "", fmt.Errorf("%s %w", path, errSelf)
	}
	return path, nil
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

// isSelf reports whether path is this program, a link to it or a copy of it. What cannot be read counts as another.
func isSelf(path string) bool {
	self, err := os.Executable()
	if err != nil {
		return false
	}
	// The sizes nearly always differ, and then neither file is read.
	if !haveSameSize(self, path) {
		return false
	}
	own, err := os.ReadFile(self)
	if err != nil {
		return false
	}
	other, err := os.ReadFile(path)
	if err != nil {
		return false
	}
	return bytes.Equal(own, other)
}

func haveSameSize(a, b string) bool {
	infoA, err := os.Stat(a)
	if err != nil {
		return false
	}
	infoB, err := os.Stat(b)
	if err != nil {
		return false
	}
	return infoA.Size() == infoB.Size()
}

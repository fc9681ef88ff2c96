package watcher

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/hnsgate/hnsgate/internal/containerd"
	"github.com/hnsgate/hnsgate/internal/eventlog"
	"github.com/hnsgate/hnsgate/internal/files"
	"github.com/hnsgate/hnsgate/internal/pods"
	"github.com/hnsgate/hnsgate/internal/process"
)

const (
	repairInterval = time.Second
	// The pause before a pod is restarted again doubles, from the first to the longest.
	firstRepairPause = 30 * time.Second
	maxRepairPause   = 30 * time.Minute
	// A pod that has needed no repair for this long starts afresh.
	forgetRepairsAfter = time.Hour
	// stopLimit is crictl's timeout. Its default of 2 s would cancel a DEL on a busy HNS.
	stopLimit = 2 * time.Minute
)

// FindCrictl returns the crictl that was named, or the one beside the runtime or on the PATH.
func FindCrictl(named string, r containerd.Runtime) (string, error) {
	tries := []string{named}
	if named == "" {
		tries = []string{filepath.Join(cmp.Or(r.ProgramDir, r.Bin), "crictl"), filepath.Join(r.Bin, "crictl"), "crictl"}
	}
	for _, try := range tries {
		if path, err := exec.LookPath(try); err == nil {
			return files.Abs(path), nil
		}
	}
	if named != "" {
		return "", fmt.Errorf("--repair needs crictl, and there is no program %s", named)
	}
	return "", fmt.Errorf("--repair needs crictl, which is neither in %s nor on the PATH: install it, or pass --crictl", filepath.Dir(tries[0]))
}

type repairer struct {
	*Watcher
	last map[string]repair // by the pod's name, which outlasts its sandboxes
}

type repair struct {
	at    time.Time
	pause time.Duration
}

func newRepairer(w *Watcher) *repairer { return &repairer{w, map[string]repair{}} }

// repairOne stops the sandbox of the first pod that is due, so that kubelet builds it anew.
func (r *repairer) repairOne(ctx context.Context) {
	r.mu.Lock()
	ready, cutOff := r.state.verdict.Passes(), r.state.cutOff
	r.mu.Unlock()
	maps.DeleteFunc(r.last, func(_ string, last repair) bool { return time.Since(last.at) > forgetRepairsAfter })
	i := slices.IndexFunc(cutOff, func(p pods.Pod) bool {
		last := r.last[p.FullName()]
		return time.Since(last.at) >= last.pause && p.IsAttached()
	})
	if !ready || i < 0 {
		return
	}
	pod := cutOff[i]
	out, err := process.Run(ctx, r.Machine, stopLimit+10*time.Second, process.Command{Path: r.Crictl, Args: []string{"--timeout", stopLimit.String(), "stopp", pod.Sandbox}})
	if err == nil && out.ExitCode != 0 {
		lines := strings.Split(strings.TrimSpace(string(out.Stderr)), "\n")
		err = fmt.Errorf("crictl exited with code %d: %s", out.ExitCode, lines[len(lines)-1])
	}
	pause := min(max(2*r.last[pod.FullName()].pause, firstRepairPause), maxRepairPause)
	r.last[pod.FullName()] = repair{time.Now(), pause}

	result, about := "stopped", eventlog.Caller{Pod: pod.FullName(), Container: pod.Sandbox}
	if err != nil {
		result = "failed"
		r.tellOf(eventlog.Warning, about, fmt.Sprintf("could not repair %s; %v; the next try is in %s", pod, err, pause))
	} else {
		r.tellOf(eventlog.Repaired, about, fmt.Sprintf("repaired %s; its sandbox is stopped, and kubelet makes a new one", pod))
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.state.repairs[result]++
}

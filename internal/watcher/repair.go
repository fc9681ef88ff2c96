package watcher

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hnsgate/hnsgate/internal/doctor"
	"github.com/hnsgate/hnsgate/internal/eventlog"
	"github.com/hnsgate/hnsgate/internal/process"
)

const (
	repairInterval = time.Second
	// A pod is stopped only once two looks this far apart have found it cut off.
	confirmAfter = 10 * time.Second
	// The pause before a pod is restarted again doubles, from the first to the longest.
	firstRepairPause = 30 * time.Second
	maxRepairPause   = 30 * time.Minute
	// A pod that has needed no repair for this long starts afresh.
	forgetRepairsAfter = time.Hour
	// stopLimit is crictl's timeout. Its default of 2 s would cancel a DEL on a busy HNS.
	stopLimit = 2 * time.Minute
)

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
	report := r.report.get()
	ready, cutOff := report.Ready, report.CutOff
	maps.DeleteFunc(r.last, func(_ string, last repair) bool { return time.Since(last.at) > forgetRepairsAfter })
	i := slices.IndexFunc(cutOff, func(p doctor.Pod) bool {
		last := r.last[p.FullName()]
		return time.Since(last.at) >= last.pause && report.At.After(last.at) && report.At.Sub(p.Since) >= confirmAfter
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

	counts, about := r.repairs.get(), eventlog.Caller{Pod: pod.FullName(), Container: pod.Sandbox}
	if err != nil {
		counts.failed++
		r.tellOf(eventlog.Warning, about, fmt.Sprintf("could not repair %s; %v; the next try is in %s", pod, err, pause))
	} else {
		counts.stopped++
		r.tellOf(eventlog.Repaired, about, fmt.Sprintf("repaired %s; its sandbox is stopped, and kubelet makes a new one", pod))
	}
	r.repairs.set(counts)
}

type repairCounts struct{ stopped, failed int }

package watcher

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/hnsgate/hnsgate/internal/check"
	"github.com/hnsgate/hnsgate/internal/eventlog"
	"github.com/hnsgate/hnsgate/internal/pods"
)

const (
	// A look takes two HNS calls, or up to four on a node that is not ready, and a count of
	// the pods two. These intervals keep that under one a second.
	lookInterval = 5 * time.Second
	podsInterval = 15 * time.Second
	// patience is for each query. With lookInterval it has a hung HNS told of within 10 s.
	patience = 4500 * time.Millisecond
	// A pod counts as cut off once two counts this far apart have found it so. A DEL does not take that long.
	confirmAfter = 10 * time.Second
)

// state is what the last look found. It is guarded by Watcher.mu.
type state struct {
	at        time.Time
	verdict   check.Result
	mode      string
	podsKnown bool
	cutOff    []pods.Pod
	repairs   map[string]int // by result
}

type looker struct {
	*Watcher
	told      string
	counted   time.Time
	firstSeen map[string]time.Time // of the sandboxes that the last count found cut off
	undecided bool                 // one of them is not confirmed yet
}

func (l *looker) look(ctx context.Context) {
	l.mu.Lock()
	dirs := l.dirs
	l.mu.Unlock()
	found := check.Find(l.Machine, l.Installer.Profile, dirs)
	look := found.Look(ctx, check.Patiently(patience))
	if found.File.Path == "" {
		look = found.NoConfig(dirs.Conf)
	}
	if ctx.Err() != nil {
		return
	}
	look.Record(ctx) // on a drained node no pod would, and the next boot needs it

	verdict := look.Verdict()
	l.mu.Lock()
	l.logFile, l.state.at, l.state.verdict, l.state.mode = found.LogFile(), time.Now(), verdict, found.Mode()
	l.mu.Unlock()
	if key := fmt.Sprint(verdict.Check, verdict.Status); key != l.told {
		switch l.told = key; {
		case verdict.Passes():
			l.tell(eventlog.Noted, "the node is ready")
		case verdict.Silent():
			l.tell(eventlog.Noted, "cannot tell whether the node is ready: %s", verdict)
		default:
			l.tell(eventlog.Noted, "the node is not ready: %s; %s", verdict, look.Cause())
		}
	}
	if l.undecided || time.Since(l.counted) > podsInterval-lookInterval/2 {
		l.countPods(ctx)
	}
}

func (l *looker) countPods(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	l.counted = time.Now()
	census, err := pods.Count(ctx, l.Machine)

	l.mu.Lock()
	before := l.state.cutOff
	l.mu.Unlock()
	var confirmed []pods.Pod
	firstSeen := map[string]time.Time{}
	for _, p := range census.CutOff {
		if _, twice := firstSeen[p.Sandbox]; twice { // it has a second attachment
			continue
		}
		firstSeen[p.Sandbox] = cmp.Or(l.firstSeen[p.Sandbox], time.Now())
		if l.counted.Sub(firstSeen[p.Sandbox]) < confirmAfter {
			continue
		}
		confirmed = append(confirmed, p)
		if !slices.ContainsFunc(before, func(told pods.Pod) bool { return told.Sandbox == p.Sandbox }) {
			l.tell(eventlog.Noted, "a pod is cut off: %s", p)
		}
	}
	l.firstSeen, l.undecided = firstSeen, len(confirmed) < len(firstSeen)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.state.cutOff, l.state.podsKnown = confirmed, err == nil
}

package doctor

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hnsgate/hnsgate/internal/eventlog"
	"github.com/hnsgate/hnsgate/internal/profile"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

const (
	// recently is how far back failures of the real plugin count, without --since.
	recently = time.Hour
	// kubelet retries a pod within 15 s. So once failures have stopped for this long, those pods are gone.
	stillFailing = 3 * time.Minute
	// One pod can fail for a reason of its own, and any call can fail once or twice.
	minFailures, minFailedPods = 3, 2
)

func pluginErrors(e input) hnsready.Verdict {
	if count, pods, last := e.failedADDs(); count >= minFailures && pods >= minFailedPods {
		seen := fmt.Sprintf("the last %d ADDs, of %d pods, have failed: %s", count, pods, last.Seen)
		return hnsready.Fail(eventlog.PluginFailed, seen, remedyFor(last))
	}
	since := cmp.Or(e.Since, recently)
	var last eventlog.Event
	count := 0
	for _, event := range e.Log.Events {
		isOfThePlugin := event.Reason == eventlog.PluginFailed && event.Verb != eventlog.Watch
		isInSpan := e.Now.Sub(event.Time) < since && (e.Since > 0 || !e.Clock.BeforeBoot(event.Time))
		if isOfThePlugin && isInSpan {
			last, count = event, count+event.Count()
		}
	}
	if count == 0 {
		return nothing
	}
	seen := fmt.Sprintf("failures of the real plugin in the last %s: %d, the last at %s in %s of %s: %s",
		since, count, timeOf(last.Time), last.Verb, cmp.Or(last.Pod, last.Container, "the node"), last.Seen)
	if e.Clock.BeforeBoot(last.Time) {
		return hnsready.Warn(eventlog.PluginFailed, seen, "that was in an earlier boot, so act only if it happens again")
	}
	return hnsready.Warn(eventlog.PluginFailed, seen, remedyFor(last))
}

// failedADDs counts back to a success, the boot, or a time in which no ADD has failed.
func (e input) failedADDs() (count, pods int, last eventlog.Event) {
	var success time.Time
	for _, p := range e.Pods.List {
		if p.Written.After(success) {
			success = p.Written
		}
	}
	names, next := map[string]bool{}, e.Now
	for _, event := range slices.Backward(e.Log.Events) {
		isOver := event.Msg == eventlog.Succeeded || event.Time.Before(success) || !e.Clock.InThisBoot(event.Time)
		if isOver || next.Sub(event.Time) > stillFailing {
			break
		}
		if event.IsFailedADD() {
			last, next, count = cmp.Or(last, event), event.Began(), count+event.Count()
			names[cmp.Or(event.Pod, event.Container)] = true
		}
	}
	return count, len(names), last
}

func remedyFor(failure eventlog.Event) string {
	for _, known := range profile.KnownErrors {
		if strings.Contains(failure.Seen, known.Phrase) {
			return known.Remedy
		}
	}
	return unknownPluginError
}

const unknownPluginError = "hnsgate does not know this error: search the real plugin's documentation for its text"

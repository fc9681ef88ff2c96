package doctor

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hnsgate/hnsgate/internal/eventlog"
	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

const (
	// recently is how far back failures of the real plugin count, without --since.
	recently = time.Hour
	// kubelet retries a pod within 15 s. So once failures have stopped for this long, those pods are gone.
	stillFailing = 3 * time.Minute
	// Any call can fail once or twice.
	minFailures = 3
)

func pluginErrors(e input) hnsready.Verdict {
	if count, pods, last := e.failedADDs(); count >= minFailures && (pods > 1 || !isAboutPodAlone(last)) {
		seen := fmt.Sprintf("the last %d ADDs, of %s, have failed: %s", count, countPods(pods), last.Seen)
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
		return gate.Warn(eventlog.PluginFailed, seen, "that was in an earlier boot, so act only if it happens again")
	}
	return gate.Warn(eventlog.PluginFailed, seen, remedyFor(last))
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

// recognise returns a zero value for a message that has none of the known phrases.
func recognise(message string) knownError {
	for _, known := range knownErrors {
		if strings.Contains(message, known.Phrase) {
			return known
		}
	}
	return knownError{}
}

func remedyFor(e eventlog.Event) string { return cmp.Or(recognise(e.Seen).Remedy, unknownPluginError) }

// isAboutPodAlone reports whether a message names the pod, or something that only a pod's own spec asks for.
func isAboutPodAlone(failure eventlog.Event) bool {
	namespace, name, _ := strings.Cut(failure.Pod, "/")
	signs := []string{"annotation", "ipaddrs", "requested ip", "hostport", "portmap", "port map"}
	if name != "" {
		signs = append(signs, failure.Pod, `"`+name+`"`, "pod "+name, `namespaces "`+namespace+`"`)
	}
	has := func(sign string) bool { return strings.Contains(strings.ToLower(failure.Seen), sign) }
	return recognise(failure.Seen).Phrase == "" && slices.ContainsFunc(signs, has)
}

// withoutMessage keeps of the plugin's message, which may be about another tenant's pod, only a phrase that we know.
func withoutMessage(seen string) string {
	summary, message, _ := strings.Cut(seen, ": ")
	if phrase := recognise(message).Phrase; phrase != "" {
		summary += " with " + strconv.Quote(phrase)
	}
	return summary + " (doctor has the message)"
}

const unknownPluginError = "hnsgate does not know this error: search the real plugin's documentation for its text"

// knownError is a phrase in a real plugin's message. Calico gives all its errors one code.
type knownError struct{ Phrase, Remedy string }

const noAddress = "no address was free for that pod: "

// knownErrors are in the order in which they are tried.
var knownErrors = []knownError{
	{"Unauthorized", "the plugin's token has expired or is wrong: restart Calico's pod or node service, " +
		"which renews it, or put a new one in the plugin's kubeconfig"},
	{"error getting ClusterInformation", "the plugin cannot reach the API server: " +
		"correct the address in its kubeconfig, and see that this node can connect to it"},
	{"per host block limit", noAddress + "release leaked addresses with calicoctl ipam check, or enlarge the IP pool"},
	{"no IP addresses available", noAddress + "if that is still so, doctor's leases check fails and says why"},
	{"subnet.env", "flanneld has not written its file: check on flanneld"},
	{"failed to find plugin", "a plugin that it calls is not in the bin folder: install it"},
}

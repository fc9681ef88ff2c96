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
	// stillFailing is the longest pause in a streak of failures. kubelet retries a pod within 15 s,
	// so once failures have stopped for this long, those pods are gone.
	stillFailing = 3 * time.Minute
	// minFailures is the shortest streak that fails the finding. Any call can fail once or twice.
	minFailures = 3
)

// pluginErrors is the finding on whether the real plugin works.
func pluginErrors(e input) hnsready.Verdict {
	s := e.failedADDs()
	isFaultOfNode := s.pods > 1 || !isAboutPodAlone(s.last)
	if s.count >= minFailures && isFaultOfNode {
		seen := fmt.Sprintf("the last %d ADDs, of %s, have failed: %s", s.count, countPods(s.pods), s.last.Seen)
		return hnsready.Fail(eventlog.PluginFailed, seen, remedyFor(s.last))
	}
	return e.pastPluginErrors()
}

// streak is ADDs that have failed in the real plugin, one after the other.
type streak struct {
	count int
	pods  int
	last  eventlog.Event
}

// failedADDs returns the streak that lasts until now. It counts back to a success, the boot, or a long pause.
func (e input) failedADDs() streak {
	var s streak
	pods := map[string]bool{}
	lastSuccess := e.lastPodStart()
	next := e.Now
	for _, event := range slices.Backward(e.Log.Events) {
		if event.Msg == eventlog.Succeeded || event.Time.Before(lastSuccess) {
			break
		}
		if !e.Clock.InThisBoot(event.Time) || next.Sub(event.Time) > stillFailing {
			break
		}
		if !event.IsFailedADD() {
			continue
		}
		if s.count == 0 {
			s.last = event
		}
		s.count += event.Count()
		pods[podOf(event)] = true
		next = event.Began()
	}
	s.pods = len(pods)
	return s
}

// lastPodStart returns when the newest of the running pods got its network, or the zero time.
func (e input) lastPodStart() time.Time {
	var last time.Time
	for _, p := range e.Pods.List {
		if p.Written.After(last) {
			last = p.Written
		}
	}
	return last
}

// pastPluginErrors warns of the real plugin's failures in any verb. Only with --since do earlier boots count.
func (e input) pastPluginErrors() hnsready.Verdict {
	since := cmp.Or(e.Since, recently)
	var last eventlog.Event
	count := 0
	for _, event := range e.Log.Events {
		isOfThePlugin := event.Reason == eventlog.PluginFailed && event.Verb != eventlog.Watch
		isInSpan := e.Now.Sub(event.Time) < since && (e.Since > 0 || !e.Clock.BeforeBoot(event.Time))
		if isOfThePlugin && isInSpan {
			last = event
			count += event.Count()
		}
	}
	if count == 0 {
		return nothing
	}
	seen := fmt.Sprintf("failures of the real plugin in the last %s: %d, the last at %s in %s of %s: %s",
		since, count, timeOf(last.Time), last.Verb, cmp.Or(podOf(last), "the node"), last.Seen)
	if e.Clock.BeforeBoot(last.Time) {
		return gate.Warn(eventlog.PluginFailed, seen, "that was in an earlier boot, so act only if it happens again")
	}
	return gate.Warn(eventlog.PluginFailed, seen, remedyFor(last))
}

// isAboutPodAlone reports whether a message names the pod, or something that only a pod's own spec asks for.
func isAboutPodAlone(failure eventlog.Event) bool {
	if isKnownError(failure.Seen) {
		return false
	}
	signs := []string{"annotation", "ipaddrs", "requested ip", "hostport", "portmap", "port map"}
	namespace, name, _ := strings.Cut(failure.Pod, "/")
	if name != "" {
		signs = append(signs, failure.Pod, `"`+name+`"`, "pod "+name, `namespaces "`+namespace+`"`)
	}
	message := strings.ToLower(failure.Seen)
	return slices.ContainsFunc(signs, func(sign string) bool { return strings.Contains(message, sign) })
}

// withoutMessage returns what the finding saw, for the probe. The plugin's message may be
// about another tenant's pod, so only a phrase that we know is kept of it.
func withoutMessage(seen string) string {
	summary, message, _ := strings.Cut(seen, ": ")
	if known, ok := recognise(message); ok {
		summary += " with " + strconv.Quote(known.phrase)
	}
	return summary + " (doctor has the message)"
}

// knownError is a phrase in a real plugin's message. Calico gives all its errors one code.
type knownError struct {
	phrase string
	remedy string
}

const (
	unknownPluginError = "hnsgate does not know this error: search the real plugin's documentation for its text"
	noAddress          = "no address was free for that pod: "
)

// knownErrors are in the order in which they are tried.
var knownErrors = []knownError{
	{
		phrase: "Unauthorized",
		remedy: "the plugin's token has expired or is wrong: restart Calico's pod or node service, " +
			"which renews it, or put a new one in the plugin's kubeconfig",
	},
	{
		phrase: "error getting ClusterInformation",
		remedy: "the plugin cannot reach the API server: " +
			"correct the address in its kubeconfig, and see that this node can connect to it",
	},
	{
		phrase: "per host block limit",
		remedy: noAddress + "release leaked addresses with calicoctl ipam check, or enlarge the IP pool",
	},
	{
		phrase: "no IP addresses available",
		remedy: noAddress + "if that is still so, doctor's leases check fails and says why",
	},
	{
		phrase: "subnet.env",
		remedy: "flanneld has not written its file: check on flanneld",
	},
	{
		phrase: "failed to find plugin",
		remedy: "a plugin that it calls is not in the bin folder: install it",
	},
}

// recognise returns the first known error whose phrase is in the message, and whether there is one.
func recognise(message string) (known knownError, ok bool) {
	for _, known := range knownErrors {
		if strings.Contains(message, known.phrase) {
			return known, true
		}
	}
	return knownError{}, false
}

func isKnownError(message string) bool {
	_, ok := recognise(message)
	return ok
}

func remedyFor(failure eventlog.Event) string {
	if known, ok := recognise(failure.Seen); ok {
		return known.remedy
	}
	return unknownPluginError
}

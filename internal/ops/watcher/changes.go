package watcher

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/hnsgate/hnsgate/internal/eventlog"
	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/internal/ops/doctor"
	"github.com/hnsgate/hnsgate/internal/sys/text"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// slowFor keeps an HNS that is slow now and then from being reported each time.
const slowFor = 5 * time.Minute

// reportedFinding is a finding that is not ok, as it was last seen.
type reportedFinding struct {
	doctor.Finding
	at time.Time
}

// reportReadiness writes a line when the node's readiness, its first failing check, the agent's error, the
// mode or the network changes. The log then shows which networks were deleted.
func (l *looker) reportReadiness(r doctor.Report, reading gate.Reading) {
	v := r.Verdict
	network := eventlog.NetworkOf(reading)
	isNewNetwork := l.noteNetwork(network)
	hasNewError := false
	if i := slices.IndexFunc(r.Findings, func(f doctor.Finding) bool { return f.Check == v.Check }); i >= 0 {
		hasNewError = l.noteQuotedError(r.Findings[i])
	}
	isSameState := isSameVerdict(v, l.last.Verdict) && r.Installed.Mode == l.last.Installed.Mode
	if isSameState && !isNewNetwork && !hasNewError {
		return
	}

	status, line := describeReadiness(v)
	l.reportEvent(eventlog.Event{
		Msg:       eventlog.Noted,
		Group:     eventlog.NodeState,
		Check:     v.Check,
		Reason:    v.Reason,
		Status:    string(status),
		Seen:      line,
		Network:   network,
		SeenAt:    reading.Network.SeenAt,
		Caller:    eventlog.Caller{Mode: r.Installed.Mode},
		ByService: l.State.IsService,
	})
}

// isSameVerdict reports whether both are ready, or the same check is at fault in the same way.
func isSameVerdict(a, b hnsready.Verdict) bool {
	if a.Ready() && b.Ready() {
		return true
	}
	return a.Check == b.Check && a.State == b.State && a.Reason == b.Reason
}

// describeReadiness returns the status and the text of the line about the node's readiness.
func describeReadiness(v hnsready.Verdict) (doctor.Status, string) {
	switch {
	case v.Ready():
		return doctor.OK, "the node is ready"
	case v.Silent():
		return doctor.Unknown, fmt.Sprintf("it is unknown whether the node is ready: %s", v)
	}
	return doctor.Fails, fmt.Sprintf("the node is not ready: %s; %s", v, v.Remedy)
}

// noteNetwork remembers the network that HNS shows, and reports whether that replaces another.
// An empty one means that HNS did not say.
func (l *looker) noteNetwork(network string) (isNew bool) {
	if network == "" {
		return false
	}
	isNew = l.network != "" && network != l.network
	l.network = network
	return isNew
}

// noteQuotedError remembers the daemon's error that a finding quotes, and reports whether that differs from the last.
func (l *looker) noteQuotedError(f doctor.Finding) (isNew bool) {
	quoted := text.WithoutNumbers(f.QuotedError)
	if quoted == "" || quoted == l.quoted[f.Check] {
		return false
	}
	l.quoted[f.Check] = quoted
	return true
}

// reportCutOff writes a line for each pod that is newly cut off.
func (l *looker) reportCutOff(pods []doctor.Pod) {
	for _, p := range pods {
		if !slices.ContainsFunc(l.last.CutOff, func(known doctor.Pod) bool { return known.Sandbox == p.Sandbox }) {
			l.reportEvent(eventlog.Event{
				Msg: eventlog.Noted, Caller: callerOf(p), Check: doctor.CutOff, Seen: "a pod is cut off: " + p.String(),
			})
		}
	}
}

// reportFindings writes a line for each finding that appears, changes or ends.
func (l *looker) reportFindings(r doctor.Report) {
	for _, f := range r.Findings {
		if f.Status != doctor.OK {
			l.reportIfChanged(f, r)
		}
	}
	l.reportEnded(r.At)
}

func (l *looker) reportIfChanged(f doctor.Finding, r doctor.Report) {
	last, wasReported := l.reported[f.Check]
	isInReadinessLine := f.Check == r.Verdict.Check && !r.Ready
	if isInReadinessLine || f.Reason == hnsready.NotChecked {
		// It gets no line of its own, but an earlier problem of this check has not ended.
		if wasReported {
			last.at = r.At
			l.reported[f.Check] = last
		}
		return
	}

	hasNewError := l.noteQuotedError(f)
	if hasNewError || gist(f) != gist(last.Finding) {
		l.reportFinding(f, fmt.Sprintf("%s %s", f.Status, f))
	}
	l.reported[f.Check] = reportedFinding{Finding: f, at: r.At}
}

// reportEnded writes a line for each problem that the report of this time no longer has.
func (l *looker) reportEnded(now time.Time) {
	for _, check := range slices.Sorted(maps.Keys(l.reported)) {
		last := l.reported[check]
		if last.at.Equal(now) {
			continue
		}
		if last.Reason == doctor.Slow && now.Sub(last.at) <= slowFor {
			continue
		}
		delete(l.reported, check)
		last.Status = doctor.OK
		l.reportFinding(last.Finding, fmt.Sprintf("ok %s: the problem that was reported for this check is gone", check))
	}
}

func (l *looker) reportFinding(f doctor.Finding, line string) {
	l.reportEvent(eventlog.Event{
		Msg: eventlog.Noted, Group: f.Group, Check: f.Check, Status: string(f.Status), Seen: line,
	})
}

// gist returns what must differ for a finding to be reported again. Counts and times do not count.
func gist(f doctor.Finding) string {
	seen := text.WithoutNumbers(f.Seen)
	// These name pods that have lines of their own, or the latest of many failures.
	if f.Group == doctor.Readiness || f.Check == doctor.CutOff || f.Check == doctor.PluginErrors {
		seen = ""
	}
	return fmt.Sprint(f.Status, " ", f.Reason, " ", seen)
}

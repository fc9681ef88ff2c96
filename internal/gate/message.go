package gate

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/hnsgate/hnsgate/internal/config"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
	"github.com/hnsgate/hnsgate/pkg/subnetenv"
)

const (
	// maxMessage is what a pod's event shows, with the "; " that joins msg and details.
	maxMessage = 700
	// These words make kubelet retry in 2 s and not 13 s. Without a wait behind
	// them that would be a busy loop.
	retrySoon = "network is not ready"
	realWait  = time.Second
)

// Message returns the two parts of the error for a node that is not ready.
func (o Outcome) Message() (msg, details string) {
	v := o.Verdict()
	msg, details = "not ready", o.cause()
	if o.GaveWay || o.Config.Timeout > 0 && o.Waited >= realWait {
		msg = fmt.Sprintf("%s after %s", retrySoon, Round(o.Waited))
	}
	if o.GaveWay {
		details = "the CNI config folder changed, so the wait ended early to let the runtime reload; " + details
	}
	// The remedy keeps its share, however long a path or an answer from HNS is.
	room := maxMessage - len(msg) - len(": ; ")
	seen := oneLine(v.String(), room-min(len(details), room/2))
	return msg + ": " + seen, oneLine(details, room-len(seen))
}

// Round shortens a waiting time for people: 20s, 1.5s, 40ms.
func Round(d time.Duration) time.Duration {
	switch {
	case d >= 10*time.Second:
		return d.Truncate(time.Second)
	case d >= time.Second:
		return d.Truncate(100 * time.Millisecond)
	}
	return d.Truncate(time.Millisecond)
}

// cause gives the remedy. An absent subnet.env or nodename is mostly a symptom,
// and then the state of the network says more.
func (r Report) cause() string {
	v := r.Verdict()
	agent := map[hnsready.Check]string{config.CheckSubnetFile: "flanneld", config.CheckNodename: "Calico's node service"}[v.Check]
	absent := errors.Is(v.Err, fs.ErrNotExist) || errors.Is(v.Err, subnetenv.ErrIncomplete)
	i := slices.IndexFunc(r.Verdicts, func(other hnsready.Verdict) bool {
		return failed(other) && slices.Contains(hnsready.Checks(), other.Check)
	})
	if agent == "" || !absent || i < 0 {
		return v.Remedy
	}
	switch other := r.Verdicts[i]; other.Check {
	case hnsready.CheckNetwork:
		return fmt.Sprintf("%s, so %s has not got that far or is not running: read its log", other.Seen, agent)
	case hnsready.CheckManagementIP, hnsready.CheckInterface:
		return fmt.Sprintf("%s, so %s has probably given up: read its log", other.Seen, agent)
	default:
		return fmt.Sprintf("%s, which may be the cause: %s", other.Seen, other.Remedy)
	}
}

// oneLine makes s a single line of valid text within limit bytes, which cannot
// be taken for the words that kubelet acts on.
func oneLine(s string, limit int) string {
	s = strings.Join(strings.FieldsFunc(strings.ToValidUTF8(s, "?"), func(r rune) bool {
		return unicode.IsSpace(r) || unicode.IsControl(r)
	}), " ")
	s = strings.ReplaceAll(s, retrySoon, "network isn't ready")
	if len(s) <= limit {
		return s
	}
	// The end of a long path and what follows it say the most, so the cut is in the middle.
	const gap = "..."
	head := (limit - len(gap)) / 2
	return strings.ToValidUTF8(s[:head]+gap+s[len(s)-(limit-len(gap)-head):], "")
}

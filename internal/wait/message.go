package wait

import (
	"fmt"
	"time"

	"github.com/hnsgate/hnsgate/internal/text"
)

const (
	// maxMessage is what a pod's event shows, with the "; " that joins msg and details.
	maxMessage = 700
	realWait   = time.Second
)

// Message returns the two parts of the error for a node that is not ready.
func (o Outcome) Message() (msg, details string) {
	v := o.Verdict()
	msg, details = "not ready", o.Cause()
	if o.End == GaveWay || o.Timeout > 0 && o.Waited >= realWait {
		msg = fmt.Sprintf("%s after %s", text.RetrySoon, text.Round(o.Waited))
	}
	if o.End == GaveWay {
		details = "the CNI config folder changed, so the wait ended early to let the runtime reload; " + details
	}
	// The remedy keeps its share, however long a path or an answer from HNS is.
	room := maxMessage - len(msg) - len(": ; ")
	seen := text.OneLine(v.String(), room-min(len(details), room/2))
	return msg + ": " + seen, text.OneLine(details, room-len(seen))
}

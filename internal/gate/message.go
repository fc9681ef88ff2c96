package gate

import (
	"fmt"
	"time"

	"github.com/hnsgate/hnsgate/internal/sys/process"
	"github.com/hnsgate/hnsgate/internal/sys/text"
)

// realWait is the shortest wait after which we ask kubelet for a quick retry. Sooner, it would be a busy loop.
const realWait = time.Second

// Message returns the error for a node that is not ready: msg says
// what is wrong, and details what to do about it. hint is added to details.
func (o Outcome) Message(m process.Lister, hint string) (msg, details string) {
	msg = "not ready"
	hasReallyWaited := o.hadTime && o.Waited >= realWait
	if hasReallyWaited || o.EndedForReload {
		msg = fmt.Sprintf("%s after %s", text.RetrySoon, text.Round(o.Waited))
	}

	details = o.Explain(m)
	if BlamesAgent(o.Cause) {
		details += "; run doctor on the node"
	}
	if o.EndedForReload {
		details = "the CNI config folder changed, so the wait ended early to let the runtime reload; " + details
	}
	details += hint

	// The remedy keeps its share, however long a path or an answer from HNS is.
	room := text.MaxEvent - len(msg) - len(": ; ")
	seen := text.OneLine(o.Cause.String(), room-min(len(details), room/2))
	return msg + ": " + seen, text.OneLine(details, room-len(seen))
}

// Explain returns the remedy for the cause, for which it reads the running programs.
func (o Outcome) Explain(m process.Lister) string {
	o.Look.Reading.ReadProcesses(m)
	return o.Look.Remedy(o.Cause)
}

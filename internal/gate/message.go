package gate

import (
	"fmt"
	"time"

	"github.com/hnsgate/hnsgate/internal/sys/process"
	"github.com/hnsgate/hnsgate/internal/sys/text"
)

// realWait is the shortest wait after which we ask kubelet for a quick retry. Sooner, it would be a busy loop.
const realWait = time.Second

// Message returns the two parts of the error for a node that is not ready. hint is added to the second.
func (o Outcome) Message(m process.Lister, hint string) (msg, details string) {
	v := o.Cause
	msg, details = "not ready", o.Explain(m)
	if BlamesAgent(v) {
		details += "; run doctor on the node"
	}
	if o.EndedForReload || o.Waited >= realWait && o.hadTime {
		msg = fmt.Sprintf("%s after %s", text.RetrySoon, text.Round(o.Waited))
	}
	if o.EndedForReload {
		details = "the CNI config folder changed, so the wait ended early to let the runtime reload; " + details
	}
	details += hint
	// The remedy keeps its share, however long a path or an answer from HNS is.
	room := text.MaxEvent - len(msg) - len(": ; ")
	seen := text.OneLine(v.String(), room-min(len(details), room/2))
	return msg + ": " + seen, text.OneLine(details, room-len(seen))
}

// Explain returns the remedy for the cause, for which it reads the running programs.
func (o Outcome) Explain(m process.Lister) string {
	o.Look.Reading.ReadProcesses(m)
	return o.Look.Remedy(o.Cause)
}

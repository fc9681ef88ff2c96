package cniplugin

import (
	"time"

	"github.com/hnsgate/hnsgate/internal/eventlog"
	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// logWaiting writes a line whenever another check holds the pod. An ADD that looks only once does not wait.
func (c *call) logWaiting(v hnsready.Verdict, r gate.Reading) {
	if v.Failed() && v.Check != c.heldBy && c.own.Timeout > 0 {
		c.log.AddSeen(eventlog.Waiting, v, r, time.Since(c.began))
	}
	if v.Check != "" {
		c.heldBy = v.Check
	}
}

// logStart logs the end of a wait, and what was let through with a warning.
// A pod that found the node ready at once gets no line.
func (c *call) logStart(o gate.Outcome) {
	switch {
	case !o.Cause.Ready():
		c.log.AddSeen(eventlog.Delegated, o.Cause, o.Look.Reading, o.Waited)
	case c.heldBy != "":
		c.log.AddSeen(eventlog.Ready, hnsready.Verdict{Check: c.heldBy}, o.Look.Reading, o.Waited)
	}
	for _, v := range o.Waived {
		c.log.Add(eventlog.Warning, v, time.Since(c.began))
	}
}

// logGiveUp logs the end of a wait after which the pod was not let through.
func (c *call) logGiveUp(o gate.Outcome) {
	msg := eventlog.TimedOut
	if o.EndedForReload {
		msg = eventlog.EndedForReload
	}
	c.log.AddSeen(msg, o.Cause, o.Look.Reading, o.Waited)
}

// noteOutcome logs the real plugin's first success after a run of failures. No other success is worth a line.
func (c *call) noteOutcome(failure error) {
	const note = "failing"
	if failure != nil {
		// Without the note, only the next pod's record in the runtime shows the success.
		_ = c.Machine.SetVolatileText(note, "yes")
		return
	}
	if c.Machine.VolatileText(note) != "" {
		// If the note stays, the next success is logged too.
		_ = c.Machine.SetVolatileText(note, "")
		c.log.Add(eventlog.Succeeded, hnsready.Verdict{}, 0)
	}
}

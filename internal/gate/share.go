package gate

import (
	"context"
	"encoding/json"
	"time"

	"github.com/hnsgate/hnsgate/internal/answer"
)

// The agent needs HNS just when pods are waiting for it. So one waiter asks, and the others rely on
// its answers for as long as those would hold them too. Only a pod's own look lets it start.
const (
	// recent is how old the answers of another waiter may be.
	recent = 2 * time.Second
	// maxTurn is how long the others wait for the one that is asking. It may hang, or have been killed.
	maxTurn = 3 * time.Second
	// borrowerPause is the pause of a waiter that has relied on another.
	borrowerPause = 250 * time.Millisecond
)

// sharedLook is the latest look of any waiter at one network, in a volatile text. Its times are in uptime.
// If two waiters write it at once, both ask HNS, which does no harm.
type sharedLook struct {
	At     time.Duration
	Failed *Answers      `json:",omitzero"` // nil if the look found the node ready
	Next   time.Duration // before this, no other waiter need ask HNS
}

func (s sharedLook) write(m Machine, network string) {
	text, _ := json.Marshal(s)                           // a plain value
	_ = m.SetVolatileText("look "+network, string(text)) // without it, each waiter looks for itself
}

// borrow returns the answers of another waiter's recent look that failed. With false, it is this waiter's turn to ask.
func borrow(ctx context.Context, m Machine, network string, deadline time.Time) (_ Answers, ok bool) {
	for came := m.Clock().Uptime; ; {
		var s sharedLook
		_ = json.Unmarshal([]byte(m.VolatileText("look "+network)), &s) // there may be none
		switch now := m.Clock().Uptime; {
		case now >= s.Next || now-came >= maxTurn:
			s.Next = now + maxTurn
			s.write(m, network)
			return Answers{}, false
		case s.Failed != nil && now-s.At <= recent:
			return *s.Failed, true
		case s.Failed == nil && s.At >= came, time.Until(deadline) <= 0, !answer.Sleep(ctx, 20*time.Millisecond):
			return Answers{}, false
		}
	}
}

// lend shares a look that has asked HNS. One that got no answer says nothing, so its turn just runs out.
func lend(m Machine, l Look) {
	r, s := l.Reading, sharedLook{At: m.Clock().Uptime}
	v := l.Verdict()
	if v.Failed() {
		s.Failed, s.Next = &r.Answers, s.At+answer.PauseAfter(r.Network.Networks.Took+r.Network.Endpoints.Took)
	}
	if r.Network.Networks.Asked && !v.Silent() {
		s.write(m, r.Needs.Network)
	}
}

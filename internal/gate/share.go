package gate

import (
	"context"
	"encoding/json"
	"math/rand/v2"
	"time"

	"github.com/hnsgate/hnsgate/internal/answer"
)

// The agent needs HNS just when pods are waiting for it. So the waiters take turns: one asks, and the others
// rely on its answers for as long as those would hold them too. Only a pod's own look lets it start.
//
// A waiter's call may hang. That cannot be told from a slow HNS, which every further caller slows down more.
// So a turn that runs out passes to one waiter, who gets a longer one. A waiter may also be killed or
// suspended, so it keeps a turn for longer than spareTime only while it gives signs of life.
const (
	// recent is how old the answers of another waiter may be.
	recent = 2 * time.Second
	// spareTime is how much longer a turn is than HNS has lately needed for a look.
	spareTime = 3 * time.Second
	// maxTurn leaves time for another turn within the default timeout.
	maxTurn = 12 * time.Second
	// signInterval is the time from one sign of life to the next.
	signInterval = time.Second
	// claimTime is far longer than a waiter needs from finding the turn free to writing that it takes it.
	claimTime = 5 * time.Millisecond
	// turnPoll is how often a waiter reads the shared look while it has nothing to rely on.
	turnPoll = 20 * time.Millisecond
	// borrowerPause is the pause of a waiter that has relied on another.
	borrowerPause = 250 * time.Millisecond
)

// sharedLook is the latest look of any waiter at one network, kept in a volatile text. Its times are in uptime.
type sharedLook struct {
	// At is when the latest look with an answer from HNS ended.
	At time.Duration
	// Failed has the answers of that look, if it failed.
	Failed *Answers `json:",omitzero"`
	// Took is how long HNS has lately kept a waiter.
	Took time.Duration `json:",omitzero"`
}

func readSharedLook(m Machine, network string) sharedLook {
	var s sharedLook
	_ = json.Unmarshal([]byte(m.VolatileText("look "+network)), &s) // Without a text, nobody has looked.
	return s
}

func (s sharedLook) write(m Machine, network string) {
	text, _ := json.Marshal(s)                           // It is a plain value.
	_ = m.SetVolatileText("look "+network, string(text)) // If this fails, each waiter looks in its own turn.
}

// sharedTurn says whose turn it is to look at one network. Its times are in uptime.
//
// Nothing locks it, so at worst two waiters ask HNS at once. It has a volatile text of its own, and only the waiter
// that takes a turn writes its ID. A waiter that wrote back what it had read could revive a turn that nobody will end.
type sharedTurn struct {
	// ID is that of the turn that is under way. It is 0 between two turns.
	ID uint64 `json:",omitzero"`
	// Began is when that turn was taken.
	Began time.Duration `json:",omitzero"`
	// Next is when the next turn may be taken.
	Next time.Duration
}

func readSharedTurn(m Machine, network string) sharedTurn {
	var s sharedTurn
	_ = json.Unmarshal([]byte(m.VolatileText("turn "+network)), &s) // Without a text, the turn is free.
	return s
}

func (s sharedTurn) write(m Machine, network string) error {
	text, err := json.Marshal(s)
	if err != nil {
		return err
	}
	return m.SetVolatileText("turn "+network, string(text))
}

// hasEnded reports whether the next turn may be taken. Only a damaged text has a turn beyond maxTurn.
func (s sharedTurn) hasEnded(now time.Duration) bool {
	return now >= s.Next || s.Next-now > maxTurn
}

// isAbandoned reports whether a turn is under way whose waiter has given no sign of life for spareTime.
func (s sharedTurn) isAbandoned(m Machine, network string, now time.Duration) bool {
	if s.ID == 0 || now-s.Began < spareTime {
		return false
	}
	lastSign, _ := time.ParseDuration(m.VolatileText("alive " + network)) // Without a text, there has been no sign.
	return now-lastSign >= spareTime
}

// giveSignsOfLife notes the uptime again and again, until the look's context ends.
// It has a text of its own, so that it cannot undo another waiter's change to the shared turn.
func giveSignsOfLife(ctx context.Context, m Machine, network string) {
	for answer.Sleep(ctx, signInterval) {
		_ = m.SetVolatileText("alive "+network, m.Clock().Uptime.String()) // If this fails, the turn passes on early.
	}
}

// turn is how the wait for a turn has ended. With the zero value, the waiter asks HNS out of turn.
type turn struct {
	// id is set if it is this waiter's turn.
	id uint64
	// borrowed is set if another waiter's recent look has failed.
	borrowed *Answers
	// isMissed is set if the time is up, and HNS is too slow to answer within the grace,
	// or another waiter has just begun to check the last failure again.
	// The waiter then has no answer, as it would if it asked, but leaves no call in HNS's queue.
	isMissed bool
}

// awaitTurn returns once this waiter may ask HNS, or need not.
func awaitTurn(ctx context.Context, m Machine, network string, deadline time.Time) turn {
	came := m.Clock().Uptime
	for {
		shared := readSharedLook(m, network)
		current := readSharedTurn(m, network)
		now := m.Clock().Uptime
		canBorrow := shared.Failed != nil && now-shared.At <= recent
		wouldBeCutOff := Limits{Deadline: deadline}.ForRead() < shared.Took
		othersMayTakeIt := now < current.Next+borrowerPause
		switch {
		case canBorrow && wouldBeCutOff && othersMayTakeIt:
			// A waiter whose deadline is near takes the turn only if no other does.
			return turn{borrowed: shared.Failed}
		case current.hasEnded(now), current.isAbandoned(m, network, now):
			if taken, ok := takeTurn(ctx, m, network, current, shared, now); ok {
				return taken
			}
		case canBorrow:
			return turn{borrowed: shared.Failed}
		case shared.Failed == nil && shared.At >= came:
			// Another waiter has just found no fault, so each now looks for itself.
			return turn{}
		case !time.Now().Before(deadline):
			isBeingChecked := shared.Failed != nil && current.ID != 0 && now-current.Began <= recent
			return turn{isMissed: shared.Took > recent || isBeingChecked}
		}
		if !answer.Sleep(ctx, turnPoll) {
			return turn{}
		}
	}
}

// takeTurn starts the turn after last. It returns false if another waiter has taken it in the same moment.
func takeTurn(
	ctx context.Context, m Machine, network string, last sharedTurn, shared sharedLook, now time.Duration,
) (_ turn, ok bool) {
	took := shared.Took
	switch {
	case now-last.Next > maxTurn:
		// Nobody has been waiting, so what is known of HNS's speed is old.
		took = 0
	case last.ID != 0:
		// The last turn has run out.
		took += spareTime
	}
	mine := sharedTurn{ID: rand.Uint64(), Began: now, Next: now + min(took+spareTime, maxTurn)}
	if err := mine.write(m, network); err != nil {
		// Nothing can be shared, so each waiter looks for itself.
		return turn{}, true
	}
	// Of the waiters that have found the turn free, the last to write gets it. On a ready node nobody waits to see that.
	if shared.Failed != nil || last.ID != 0 {
		answer.Sleep(ctx, claimTime)
	}
	if holder := readSharedTurn(m, network).ID; holder != 0 && holder != mine.ID {
		return turn{}, false
	}
	if took != shared.Took {
		shared.Took = took
		shared.write(m, network)
	}
	go giveSignsOfLife(ctx, m, network)
	return turn{id: mine.ID}, true
}

// end shares what a waiter's own look has found, and frees the turn if it is still this waiter's.
func (t turn) end(m Machine, l Look) {
	read := l.Reading.Network
	if !read.Networks.Asked || t.isMissed {
		return
	}
	network := l.Reading.Needs.Network
	now := m.Clock().Uptime
	isSilent := read.Networks.Fault.Has(answer.Silence) || read.Endpoints.Fault.Has(answer.Silence)
	if !isSilent && !l.Verdict().Failed() {
		// There is nothing to wait for, and so no reason to take turns.
		sharedLook{At: now}.write(m, network)
		_ = sharedTurn{Next: now}.write(m, network) // If this fails, the turn runs out.
		return
	}

	shared := readSharedLook(m, network)
	took := read.Networks.Took + read.Endpoints.Took
	if isSilent {
		shared.Took = max(shared.Took, took)
	} else {
		shared.At = now
		shared.Failed = &l.Reading.Answers
		shared.Took = took
	}
	shared.write(m, network)

	// A waiter that is late must not cut the next one's turn short, or both would go on asking side by side.
	if holder := readSharedTurn(m, network).ID; holder == t.id || holder == 0 {
		_ = sharedTurn{Next: now + answer.PauseAfter(took)}.write(m, network) // If this fails, the turn runs out.
	}
}

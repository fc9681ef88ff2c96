package gate

import (
	"context"
	"encoding/json"
	"time"

	"github.com/hnsgate/hnsgate/internal/hns"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

const (
	// maxAge is how long before a process asks an answer may have come, and still serve it.
	maxAge = 100 * time.Millisecond
	// After maxQueueing, or half of its time, a process asks out of turn. A turn
	// that never comes must not be taken for a silent HNS.
	maxQueueing = 5 * time.Second
)

// shared is a machine on which pods that arrive together share HNS's answers, so
// that a burst does not queue up at an HNS that answers one call at a time.
//
//  1. A process that wants an answer waits for its turn to ask.
//  2. If meanwhile another has stored one, to a query that began after this
//     process arrived, that answer serves it too.
//  3. Otherwise it asks, and stores the answer for those behind it.
//
// Only answers are shared, never errors or verdicts. It is for one goroutine.
// The benchmark busy misses its target without this, and crowd does without the turns of a [Waiter].
type shared struct {
	Machine
	arrived time.Duration            // in uptime, as are all times here
	used    map[string]time.Duration // when the query began whose answer was used last
}

// Share returns m for a process that arrives now.
func Share(m Machine) Machine {
	if !m.HasHNS() {
		return m
	}
	return &shared{Machine: m, arrived: m.Clock().Uptime, used: map[string]time.Duration{}}
}

func (s *shared) Networks(ctx context.Context, name string) ([]hnsready.Network, error) {
	return sharedQuery(ctx, s, "networks "+name, func() ([]hnsready.Network, error) {
		return s.Machine.Networks(ctx, name)
	})
}

func (s *shared) NetworkIDs(ctx context.Context, name string) ([]string, error) {
	return sharedQuery(ctx, s, "network IDs "+name, func() ([]string, error) { return s.Machine.NetworkIDs(ctx, name) })
}

func (s *shared) EndpointsOn(ctx context.Context, networkID, name string) ([]hns.Endpoint, error) {
	return sharedQuery(ctx, s, "endpoints "+name+" "+networkID, func() ([]hns.Endpoint, error) {
		return s.Machine.EndpointsOn(ctx, networkID, name)
	})
}

type storedAnswer[T any] struct {
	Began, Ended time.Duration
	Values       []T
}

func sharedQuery[T any](ctx context.Context, s *shared, key string, query func() ([]T, error)) ([]T, error) {
	asked := s.Clock().Uptime
	turn := s.NewTurn(key)
	patience := maxQueueing
	if deadline, ok := ctx.Deadline(); ok {
		patience = min(patience, time.Until(deadline)/2)
	}
	queueing, cancel := context.WithTimeout(ctx, patience)
	turn.Take(queueing)
	cancel()
	defer turn.Leave()

	var a storedAnswer[T]
	err := json.Unmarshal([]byte(s.VolatileText(key)), &a)
	now := s.Clock().Uptime
	isNew := a.Began > max(s.arrived, s.used[key]) && a.Ended >= asked-maxAge && a.Ended <= now
	if err != nil || !isNew {
		a.Began = now
		a.Values, err = query()
		if err != nil {
			return nil, err
		}
		a.Ended = s.Clock().Uptime
		if text, err := json.Marshal(a); err == nil {
			_ = s.SetVolatileText(key, string(text)) // without it the others ask for themselves
		}
	}
	s.used[key] = a.Began
	return a.Values, nil
}

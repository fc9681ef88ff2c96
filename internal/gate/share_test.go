package gate

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hnsgate/hnsgate/internal/cli/host/hosttest"
)

func TestAnAnswerServesOnlyThoseThatArrivedBeforeItsQuery(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := hosttest.New(t)
		n.Latency = time.Second
		ask := func(m Machine, why string, queries int) {
			t.Helper()
			before := n.Counts().Queries
			if networks, err := m.Networks(t.Context(), "n"); err != nil || len(networks) != 1 || n.Counts().Queries-before != queries {
				t.Errorf("%s: got %v, %v in %d queries", why, networks, err, n.Counts().Queries-before)
			}
		}
		first, early, slow := Share(n), Share(n), Share(n)
		var late Machine
		time.AfterFunc(500*time.Millisecond, func() { late = Share(n) })
		time.Sleep(time.Millisecond)
		ask(first, "the first", 1)
		ask(early, "one that came with it", 0)
		synctest.Wait()
		ask(late, "one that came during its query", 1)
		ask(late, "a second look", 1)
		time.Sleep(time.Second)
		ask(slow, "one that asks long after the answer", 1)
	})
}

func TestATurnThatNeverComesIsNotSilence(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := hosttest.New(t)
		n.Latency = 20 * time.Millisecond
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
		defer cancel()
		if _, err := Share(neverItsTurn{n}).Networks(ctx, "n"); err != nil {
			t.Error(err)
		}
	})
}

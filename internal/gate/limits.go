package gate

import (
	"slices"
	"time"

	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

const (
	// Grace is how far past its deadline a look may run.
	Grace = time.Second
	// leastRead is enough for a file, or a quiet HNS.
	leastRead = 40 * time.Millisecond
)

// Limits say how far a look goes.
type Limits struct {
	Deadline time.Time
	// PerRead, if set, is the least time that each read gets, whatever the deadline.
	PerRead time.Duration
	// PastFailures goes on after a check has failed.
	PastFailures bool
	// PastFiles goes on after a file has failed. That is mostly a symptom, and the network says more.
	PastFiles bool
	// Shares lets this look reuse the answers of another waiter's failed look, and lets others reuse its own.
	Shares bool
}

// PerRead returns the limits of a look at every check, which gives each read this long.
func PerRead(limit time.Duration) Limits {
	return Limits{PerRead: limit, PastFailures: true}
}

// ForRead returns the time that one read gets now. It takes only a part of the grace, so that one which
// hangs leaves time for the next, and no check is blamed for the time that another has used up.
func (l Limits) ForRead() time.Duration {
	untilDeadline := max(time.Until(l.Deadline), 0)
	graceLeft := min(time.Until(l.Deadline.Add(Grace)), Grace)
	return max(untilDeadline+graceLeft*2/3, leastRead, l.PerRead)
}

// stopsAt reports whether a look ends when this check holds the pod.
func (l Limits) stopsAt(check hnsready.Check) bool {
	if l.PastFiles && slices.Contains(fileChecks, check) {
		return false
	}
	return !l.PastFailures
}

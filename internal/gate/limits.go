package gate

import "time"

// Grace is how far past its deadline a look may run.
const Grace = time.Second

// Limits say how far a look goes.
type Limits struct {
	Deadline time.Time
	// PerRead, if set, is the least time that each read gets, whatever the deadline.
	PerRead time.Duration
	// PastFailures goes on after a check has failed.
	PastFailures bool
	// PastFiles goes on after a file has failed. That is mostly a symptom, and the network says more.
	PastFiles bool
	// Shares lets the look rely on another's that has failed, and others on this one.
	Shares bool
}

// PerRead returns the limits of a look at every check, which gives each read this long.
func PerRead(limit time.Duration) Limits { return Limits{PerRead: limit, PastFailures: true} }

// ForRead returns the time that one read gets now: until the deadline, and two thirds of the grace that is left.
// So a read that hangs leaves time for the next, and no check is blamed for the time that another has used up.
func (l Limits) ForRead() time.Duration {
	graceLeft := min(time.Until(l.Deadline.Add(Grace)), Grace)
	return max(max(time.Until(l.Deadline), 0)+max(graceLeft, Grace/16)*2/3, l.PerRead)
}

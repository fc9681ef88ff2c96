package watcher

import "time"

const (
	// lookInterval is from one look to the next, while they stay within their share.
	lookInterval = 5 * time.Second
	// maxLookInterval has a pod that is cut off told of within a minute, however slow HNS is.
	maxLookInterval = 40 * time.Second
	// One part in hnsShare of HNS's time is the watcher's.
	hnsShare = 50
	// allowance is how far it may go over that at once, as when it first asks about every pod.
	allowance = 2 * time.Second
)

// pace spaces the looks. What a call costs inside HNS is not known, so it goes by how long they take.
type pace struct {
	used time.Duration // of HNS's time, beyond the share so far
}

// after returns the time from the start of a look, which kept HNS busy for so long, to the next.
func (p *pace) after(hnsTime time.Duration) time.Duration {
	p.used += hnsTime
	interval := min(max(hnsShare*(p.used-allowance), lookInterval), maxLookInterval)
	p.used = min(max(p.used-interval/hnsShare, 0), allowance) // a slow spell is not paid for once it is over
	return interval
}

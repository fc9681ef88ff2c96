package watcher

import "time"

const (
	// lookInterval is from one look to the next, while they take under 1% of HNS's time.
	lookInterval    = 5 * time.Second
	intervalPerLook = 100
	maxLookInterval = 15 * time.Second
)

// intervalAfter returns the time from the start of a look, which kept HNS busy for so long, to the next.
// The survey spaces its questions about the pods by itself.
func intervalAfter(hnsTime time.Duration) time.Duration {
	return min(max(intervalPerLook*hnsTime, lookInterval), maxLookInterval)
}

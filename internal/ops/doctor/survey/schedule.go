package survey

import "time"

const (
	// Asking about every pod takes one call each. The time from one scan to the next is this many times
	// as long as the scan took, so that scans take 2% of HNS's time.
	intervalPerScan = 50
	// maxScanInterval has a pod that is cut off named within a minute.
	maxScanInterval = 40 * time.Second
	// On a very slow HNS that yields to this limit, of 10% of its time.
	minIntervalPerScan = 10
)

// schedule spaces the scans of all pods. What a call costs inside HNS is not known, so it goes by how long they take.
type schedule struct {
	round int // a pod that was last asked about in an earlier one is due
	began time.Time
	took  time.Duration
}

func (s *schedule) isDue() bool {
	return time.Since(s.began) >= max(min(intervalPerScan*s.took, maxScanInterval), minIntervalPerScan*s.took)
}

func (s *schedule) startRound() { *s = schedule{round: s.round + 1, began: time.Now()} }

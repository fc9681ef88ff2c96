package survey

import "time"

const (
	// Asking about every pod takes one call each. The time from one scan to the next is this many times
	// as long as the scan took, so that scans take 2% of HNS's time.
	intervalPerScan = 50
	// maxScanInterval shortens that, so that a pod that is cut off is named within a minute.
	maxScanInterval = 40 * time.Second
	// minIntervalPerScan comes before both. On a very slow HNS it keeps scans to 10% of the time.
	minIntervalPerScan = 10
)

// schedule spaces the scans of all pods. What a call costs inside HNS is not known, so it goes by how long they take.
type schedule struct {
	// round counts the scans. A pod that was last asked about in an earlier round is due.
	round int
	began time.Time
	took  time.Duration
}

func (s *schedule) isDue() bool {
	interval := min(intervalPerScan*s.took, maxScanInterval)
	interval = max(interval, minIntervalPerScan*s.took)
	return time.Since(s.began) >= interval
}

func (s *schedule) startRound() { *s = schedule{round: s.round + 1, began: time.Now()} }

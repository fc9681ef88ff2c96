package hnssim

import "time"

// The model of HNS's time. No real figure is known.
const (
	perCall = 5 * time.Millisecond
	perKB   = 100 * time.Microsecond
)

// Cost returns the time that these calls take by the model, and how many bytes were answered.
func Cost(calls ...Call) (total time.Duration, bytes int) {
	for _, c := range calls {
		bytes += c.Bytes
	}
	return time.Duration(len(calls))*perCall + time.Duration(bytes)*perKB/1000, bytes
}

// Charge makes the service answer one call at a time, each after its [Cost].
func (s *Sim) Charge() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.charged = true
}

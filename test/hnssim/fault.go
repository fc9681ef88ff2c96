package hnssim

import (
	"strings"
	"sync"
	"time"
)

// Fault may answer a call in place of the simulator, or delay it. It returns nil to let it through.
type Fault func(Call) *Answer

// SetFault applies f to all calls from now on. nil ends the fault.
func (s *Sim) SetFault(f Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.fault = f
}

// Fail makes every call fail with a Win32 error, such as 0x6b5 for a stopped service.
func (s *Sim) Fail(code uint32) {
	s.SetFault(func(Call) *Answer { return new(Failure(0x80070000 | code)) })
}

// Hang blocks the calls that stuck picks, or all if it is nil, until resume is called.
func (s *Sim) Hang(stuck func(Call) bool) (resume func()) {
	resumed := make(chan struct{})
	s.SetFault(func(c Call) *Answer {
		if stuck == nil || stuck(c) {
			<-resumed
		}
		return nil
	})
	return sync.OnceFunc(func() { close(resumed) })
}

// Slow makes the service answer one call at a time, each after this long.
// stall keeps it from answering for a time, and returns when that is over.
func (s *Sim) Slow(perCall time.Duration) (stall func(time.Duration)) {
	queue := make(chan struct{}, 1) // unlike a mutex, it serves callers in order
	occupy := func(d time.Duration) {
		queue <- struct{}{}
		time.Sleep(d)
		<-queue
	}
	s.SetFault(func(Call) *Answer {
		occupy(perCall)
		return nil
	})
	return occupy
}

// IgnoreFilters makes v2 list every object for the calls that affected picks, whatever they ask for.
func (s *Sim) IgnoreFilters(affected func(Call) bool) {
	s.SetFault(func(c Call) *Answer {
		if !strings.HasPrefix(c.Op, "Enumerate") || !affected(c) {
			return nil
		}
		c.Arg = ""
		return new(s.Answer(c))
	})
}

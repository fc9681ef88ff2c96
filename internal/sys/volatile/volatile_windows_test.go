package volatile

import (
	"testing"
	"time"
)

func TestClockIsConstantAndInThePast(t *testing.T) {
	first, second := Store{}.Clock(), Store{}.Clock()
	if age := time.Since(first.BootedNow); age < 0 || age > first.Uptime+time.Minute || !first.BootedThen.Equal(second.BootedThen) {
		t.Errorf("got %+v, then %+v", first, second)
	}
}

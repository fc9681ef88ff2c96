package host

import (
	"testing"
	"time"
)

func TestClockIsConstantAndInThePast(t *testing.T) {
	first, second := Local{}.Clock(), Local{}.Clock()
	if age := time.Since(first.BootedNow); age < 0 || age > first.Uptime+time.Minute || !first.BootedThen.Equal(second.BootedThen) {
		t.Errorf("got %+v, then %+v", first, second)
	}
}

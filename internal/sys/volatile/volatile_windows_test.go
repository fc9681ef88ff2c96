package volatile

import (
	"testing"
	"time"
)

func TestClockIsConstantAndInThePast(t *testing.T) {
	first := Store{}.Clock()
	second := Store{}.Clock()
	if age := time.Since(first.BootedNow); age < 0 || age > first.Uptime+time.Minute {
		t.Errorf("the boot was %s ago, but the uptime is %s", age, first.Uptime)
	}
	if !first.BootedThen.Equal(second.BootedThen) {
		t.Errorf("the boot was at %s, and then at %s", first.BootedThen, second.BootedThen)
	}
}

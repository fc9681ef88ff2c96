package boot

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

func TestFileNameStaysInTheStateFolder(t *testing.T) {
	for network, want := range map[string]string{"Calico": "boot-Calico.json", `..\x`: "boot-2e2e5c78.json", "a/b": "boot-612f62.json"} {
		if got := fileName(network); got != want {
			t.Errorf("%s: got %s", network, got)
		}
	}
}

package survey

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/hnsgate/hnsgate/internal/ops/containerd"
)

// WatcherName names the watcher's lock, and the volatile text that has its [Watcher].
const WatcherName = "watcher"

// Watcher is all that a watcher tells other commands, and the next watcher of this boot. Its times are in uptime.
type Watcher struct {
	PID              int
	Program, Version string
	IsService        bool
	Brief            Brief   `json:",omitzero"`
	Repairs          Repairs `json:",omitzero"`
}

// Brief is what the probe needs of the watcher's last report.
type Brief struct {
	Line       string
	OK         bool
	Dirs       containerd.Dirs
	FreshUntil time.Duration
}

func (w Watcher) String() string {
	flag := map[bool]string{false: "--watch", true: "--service"}[w.IsService]
	return fmt.Sprintf("process %d (%s install %s)", w.PID, w.Program, flag)
}

// LastWatcher returns the latest watcher of this boot, which may have ended. It is zero if there was none.
func LastWatcher(m Machine) (w Watcher) {
	_ = json.Unmarshal([]byte(m.VolatileText(WatcherName)), &w)
	return w
}

// RunningWatcher returns the node's watcher, if it has one.
func RunningWatcher(ctx context.Context, m Machine) (w Watcher, ok bool) {
	if unlock, free := m.Lock(ctx, WatcherName, 0); free {
		unlock()
		return w, false
	}
	return LastWatcher(m), true // it is running even if it could not say who it is
}

// abandonedAfter is how long the repairs of a watcher that has ended are still reported. It outlasts a restart.
const abandonedAfter = 2 * time.Minute

// Repairs is the state of the watcher's repair. It outlives a watcher, and ends with the boot, as its sandboxes do.
type Repairs struct {
	IsOn bool `json:",omitzero"`
	// Unverified are the repairs whose pod has no network again yet.
	Unverified []Repair `json:"Unproven"`
	Obstacle   string   `json:",omitzero"` // why it cannot ask the runtime
}

// Repair is of one pod.
type Repair struct {
	Pod     Pod
	Reason  string        // why it is cut off
	Ended   time.Duration // when the first try to stop it ended; 0 until then
	Stopped bool
	Failure string `json:",omitzero"` // of the last try
}

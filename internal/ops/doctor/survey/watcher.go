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

// String names the watcher's process, and the command that has started it.
func (w Watcher) String() string {
	flag := "--watch"
	if w.IsService {
		flag = "--service"
	}
	return fmt.Sprintf("process %d (%s install %s)", w.PID, w.Program, flag)
}

// LastWatcher returns the latest watcher of this boot, which may have ended. It is zero if there was none.
func LastWatcher(m Machine) Watcher {
	var w Watcher
	_ = json.Unmarshal([]byte(m.VolatileText(WatcherName)), &w) // The text is empty if no watcher has run.
	return w
}

// RunningWatcher returns the node's watcher, and whether it has one. A watcher that could not say who it is counts too.
func RunningWatcher(ctx context.Context, m Machine) (w Watcher, isRunning bool) {
	unlock, isFree := m.Lock(ctx, WatcherName, 0)
	if isFree {
		unlock()
		return Watcher{}, false
	}
	return LastWatcher(m), true
}

// abandonedAfter is how long the repairs of a watcher that has ended are still reported. It outlasts a restart.
const abandonedAfter = 2 * time.Minute

// Repairs is the state of the watcher's repair. It outlives a watcher, and ends with the boot, as its sandboxes do.
type Repairs struct {
	IsOn bool `json:",omitzero"`
	// Unverified are the repairs whose pod has no network again yet.
	Unverified []Repair `json:"Unproven"`
	// Obstacle is why the watcher cannot ask the runtime.
	Obstacle string `json:",omitzero"`
}

// Repair is the restart of one pod.
type Repair struct {
	Pod Pod
	// Reason is why the pod is cut off.
	Reason string
	// Ended is when the first try to stop the pod ended. It is 0 until then.
	Ended   time.Duration
	Stopped bool
	// Failure is why the last try failed, if it did.
	Failure string `json:",omitzero"`
}

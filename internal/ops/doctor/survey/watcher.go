package survey

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/hnsgate/hnsgate/internal/ops/containerd"
	"github.com/hnsgate/hnsgate/internal/sys/files"
)

// WatcherName names the watcher's lock, and the volatile text that has its [Watcher].
const WatcherName = "watcher"

// Watcher is all that a watcher tells other commands, and the next watcher of this boot. Its times are in uptime.
type Watcher struct {
	PID              int
	Program, Version string
	ConfDir          string // if it was given one, and so keeps to it
	IsService        bool
	Removes          bool   // it is uninstall --watch
	Pod              string `json:",omitzero"` // the UID of the one that it runs in
	MetricsFile      string `json:",omitzero"`

	// Heartbeat is when the slowest of its loops last began a round.
	Heartbeat time.Duration `json:",omitzero"`
	Brief     Brief         `json:",omitzero"`
	Repairs   Repairs       `json:",omitzero"`
}

// Brief is what the probe needs of the watcher's last report.
type Brief struct {
	Line       string
	OK         bool
	Dirs       containerd.Dirs
	FreshUntil time.Duration
}

func (w Watcher) String() string {
	command := []string{w.Program, "install --watch"}
	if w.IsService {
		command[1] = "install --service"
	} else if w.Removes {
		command[1] = "uninstall --watch"
	}
	return fmt.Sprintf("process %d (%s)", w.PID, strings.Join(command, " "))
}

// Watches reports whether it may change this config folder.
func (w Watcher) Watches(confDir string) bool {
	return w.ConfDir == "" || files.SamePath(w.ConfDir, confDir)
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

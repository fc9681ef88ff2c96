package watcher

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"strings"
	"time"

	"github.com/hnsgate/hnsgate/internal/sys/files"
)

// lockName also names the volatile text that says who holds the lock.
const lockName = "watcher"

// Identity is how a watcher is known to other commands.
type Identity struct {
	PID              int
	Program, Version string
	Flags            []string // those that decide what is installed
	ConfDir          string   // if it was given one, and so keeps to it
	IsService        bool
	Removes          bool   // it is uninstall --watch
	Pod              string `json:",omitzero"` // the UID of the one that it runs in
	MetricsFile      string `json:",omitzero"`
	// Heartbeat is the uptime at which the slowest of its loops last began a round.
	Heartbeat time.Duration `json:",omitzero"`
}

func (id Identity) String() string {
	command := []string{id.Program, "install --watch"}
	if id.IsService {
		command[1] = "install --service"
	} else if id.Removes {
		command[1] = "uninstall --watch"
	}
	return fmt.Sprintf("process %d (%s)", id.PID, strings.Join(append(command, id.Flags...), " "))
}

// Watches reports whether it may change this config folder.
func (id Identity) Watches(confDir string) bool {
	return id.ConfDir == "" || files.SamePath(id.ConfDir, confDir)
}

// Running returns the node's watcher, if it has one.
func Running(ctx context.Context, m Machine) (id Identity, ok bool) {
	if unlock, free := m.Lock(ctx, lockName, 0); free {
		unlock()
		return id, false
	}
	return Last(m), true // it is running even if it could not say who it is
}

// Last returns the latest watcher of this boot, which may have ended. It is zero if there was none.
func Last(m Machine) (id Identity) {
	_ = json.Unmarshal([]byte(m.VolatileText(lockName)), &id)
	return id
}

// Claim makes this process the node's one watcher. If there is another it calls
// waiting, and waits for that to end. ok is false if ctx ends first.
func Claim(ctx context.Context, m Machine, self Identity, waiting func(other Identity)) (release func(), ok bool) {
	// The first wait only outlasts another command's call of Running.
	release, ok = m.Lock(ctx, lockName, 200*time.Millisecond)
	if !ok {
		if other, running := Running(ctx, m); running && ctx.Err() == nil {
			waiting(other)
		}
		release, ok = m.Lock(ctx, lockName, math.MaxInt64)
		if !ok {
			return nil, false
		}
	}
	self.publish(m)
	return release, true
}

func (id Identity) publish(m Machine) {
	id.PID = os.Getpid()
	value, _ := json.Marshal(id)
	_ = m.SetVolatileText(lockName, string(value)) // without it other commands cannot name this one
}

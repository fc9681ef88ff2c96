package install

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"time"

	"github.com/hnsgate/hnsgate/internal/netconf"
	"github.com/hnsgate/hnsgate/internal/netconf/jsonobj"
	"github.com/hnsgate/hnsgate/internal/sys/files"
	"github.com/hnsgate/hnsgate/internal/sys/lock"
)

// Plan is what a run would change, and what it found. It has no steps if all is as it should be.
type Plan struct {
	Steps    []Step
	Warnings []string

	Ours     Installed
	IsActive bool           // install wrote Ours, and containerd loads it
	Source   netconf.File   // what containerd would load without Ours; zero if it could load none
	Settings jsonobj.Object // the readiness block once the steps are done
	Skip     []string       // the names in the skip file then

	Withdrawn        Installed // what Ours was, if it has been withdrawn
	ReplacesBinary   bool      // the bin folder has another build of this program
	OtherBinaryStays bool      // after a removal, the node still uses the other of hnsgate's two binaries
}

// previous is the config whose settings are to be kept. It is zero if there is none.
func (p Plan) previous() Installed {
	if p.Ours.Path != "" {
		return p.Ours
	}
	return p.Withdrawn
}

// Skipped returns all names that are skipped once the steps are done.
func (p Plan) Skipped() []string { return skipped(p.Settings, p.Skip) }

// Step is one change that leaves the node working.
type Step struct {
	Description string
	// IsDetail marks a step that only serves another. It is reported only if it fails.
	IsDetail bool
	change   func() error
}

// NewStep returns a step for a caller that has one to add.
func NewStep(description string, change func() error) Step {
	return Step{Description: description, change: change}
}

// Apply takes the steps, and calls done after each. The caller holds the [Lock].
func (p Plan) Apply(done func(Step)) error {
	if p.IsActive && runtime.GOOS == "windows" { // earlier releases left it for all to read
		_ = files.Restrict(p.Ours.Path)
	}
	for _, step := range p.Steps {
		if err := step.change(); err != nil {
			return fmt.Errorf("cannot %s: %w", step.Description, err)
		}
		done(step)
	}
	return nil
}

// Lock is held from the making of a plan to its last step, so that changes that
// race are made one after the other.
func Lock(ctx context.Context, m lock.Locker, timeout time.Duration) (unlock func(), err error) {
	unlock, ok := m.Lock(ctx, "install", timeout)
	if !ok {
		return nil, fmt.Errorf("another hnsgate has been changing the installation for over %s", timeout)
	}
	return unlock, nil
}

func removal(path string) Step {
	return NewStep("remove "+path, func() error {
		if err := discard(path); err != nil {
			return err
		}
		return awaitGone(path)
	})
}

// awaitGone waits for up to a second. Windows deletes a file only when its last reader,
// such as another pod's ADD, closes it, and reports no failure of that.
func awaitGone(path string) error {
	for deadline := time.Now().Add(time.Second); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if !exists(path) {
			return nil
		}
	}
	return errors.New("it is still there")
}

// exists is false for any error: Windows may deny access to a file whose deletion is pending.
func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// removals has a step for each of the files that exists.
func removals(paths []string) (steps []Step) {
	for _, path := range paths {
		if exists(path) {
			steps = append(steps, removal(path))
		}
	}
	return steps
}

package install

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/hnsgate/hnsgate/internal/netconf"
	"github.com/hnsgate/hnsgate/internal/sys/lock"
)

// Plan is what a run would change, and what it found. It has no steps if all is as it should be.
type Plan struct {
	Steps    []Step
	Warnings []string

	Ours      Installed
	Withdrawn Installed    // what Ours was, if it has been withdrawn
	Source    netconf.File // what containerd would load without Ours; zero if it could load none
	IsByHand  bool         // Source names the wrapper itself

	Settings      Settings // once the steps are done
	StoresOptions bool     // there is a config of ours to keep them in
	Binary        string   // the wrapper that a config names then; empty if none does

	OtherBinaryStays bool // after a removal, the node still uses the other of hnsgate's two binaries
}

// stored is our file in the config folder. It is zero if there is none.
func (p Plan) stored() Installed {
	if p.Ours.Path != "" {
		return p.Ours
	}
	return p.Withdrawn
}

// Step is one change that leaves the node working.
type Step struct {
	Description string
	change      func() error
}

// NewStep returns a step for a caller that has one to add.
func NewStep(description string, change func() error) Step {
	return Step{Description: description, change: change}
}

// Apply takes the steps, and calls done after each. The caller holds the [Lock].
func (p Plan) Apply(done func(Step)) error {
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

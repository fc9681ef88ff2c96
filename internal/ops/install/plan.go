package install

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"runtime"
	"time"

	"github.com/hnsgate/hnsgate/internal/netconf"
	"github.com/hnsgate/hnsgate/internal/netconf/jsonobj"
	"github.com/hnsgate/hnsgate/internal/ops/confdir"
	"github.com/hnsgate/hnsgate/internal/sys/files"
	"github.com/hnsgate/hnsgate/internal/sys/lock"
)

// Plan is what a run would change, and what it found. It has no steps if all is as it should be.
type Plan struct {
	Steps    []Step
	Changes  []string // of the settings, each with the old value and the new
	Warnings []string
	Problem  error // why no source can be wrapped

	Ours   Installed
	Source netconf.File // what containerd would load without Ours; zero if it could load none
	Binary string       // the wrapper that a config names once the steps are done; empty if none does

	IsByHand         bool // Source names the wrapper itself
	AwaitsSource     bool // there is none yet, and nothing else is wrong
	OtherBinaryStays bool // after a removal, the node still uses the other of hnsgate's two binaries
}

// Step is one change that leaves the node working.
type Step struct {
	Description string
	change      func() error
	// ifFailed, if set, returns the steps that keep pods from harm then, and whether the plan can go on.
	ifFailed func() (instead []Step, goOn bool)
}

func newStep(description string, change func() error) Step { return Step{description, change, nil} }

// Apply takes the steps, and calls done after each. The caller holds the [Lock].
func (p Plan) Apply(done func(Step)) (failure error) {
	for _, step := range p.Steps {
		err := step.change()
		if err == nil {
			done(step)
			continue
		}
		failure = cmp.Or(failure, fmt.Errorf("cannot %s: %w", step.Description, err))
		if step.ifFailed == nil {
			break
		} else if instead, goOn := step.ifFailed(); !goOn {
			return errors.Join(failure, Plan{Steps: instead}.Apply(done))
		}
	}
	return failure
}

// Lock is held from the making of a plan to its last step, so that changes that race are made one after the other.
func Lock(ctx context.Context, m lock.Locker, timeout time.Duration) (unlock func(), err error) {
	unlock, ok := m.Lock(ctx, "install", timeout)
	if !ok {
		return nil, fmt.Errorf("another hnsgate has been changing the installation for over %s", timeout)
	}
	return unlock, nil
}

func removal(path string) Step {
	return newStep("remove "+path, func() error {
		if err := discard(path); err != nil {
			return err
		}
		defer reloadAgain(path)
		return awaitGone(path)
	})
}

// withdrawal leaves the node to its own config, which needs no room on the disk.
func withdrawal(path, why string) Step {
	return newStep(fmt.Sprintf("withdraw %s, because %s", path, why), removal(path).change)
}

func writeConfig(path string, content []byte, block jsonobj.Object, source string) Step {
	var settings bytes.Buffer
	_ = json.Compact(&settings, block.Bytes()) // an Object is valid JSON
	return newStep(fmt.Sprintf("write %s, with %s", path, &settings), func() error {
		// The copy of the entry may contain credentials, so it is no more readable than its source.
		// On Windows, where a mode does not say who may read, it is left to administrators.
		perm := os.FileMode(0o600)
		if info, err := os.Stat(source); err == nil && runtime.GOOS != "windows" {
			perm |= info.Mode().Perm()
		}
		defer reloadAgain(path)
		return files.Replace(path, bytes.NewReader(content), perm)
	})
}

// reloadAgain follows a change of our config. containerd reloads during that change, may find the
// file locked by it, and never tries again. The removal of any file makes it reload once more.
func reloadAgain(path string) {
	if confdir.IsOwn(path) && os.WriteFile(path+".reload.tmp", nil, 0o600) == nil {
		_ = os.Remove(path + ".reload.tmp") // or the next plan does
	}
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

func removals(paths []string) (steps []Step) {
	for _, path := range paths {
		if exists(path) {
			steps = append(steps, removal(path))
		}
	}
	return steps
}

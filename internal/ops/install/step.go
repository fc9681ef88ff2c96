package install

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"runtime"
	"time"

	"github.com/hnsgate/hnsgate/internal/netconf/jsonobj"
	"github.com/hnsgate/hnsgate/internal/ops/confdir"
	"github.com/hnsgate/hnsgate/internal/sys/files"
	"github.com/hnsgate/hnsgate/internal/sys/lock"
)

// Step is one change that leaves the node working.
type Step struct {
	Description string
	change      func() error
	// ifFailed, if set, returns the steps that keep pods from harm after a failure, and whether the plan can go on.
	ifFailed func() (instead []Step, goOn bool)
	// isOptional is set for a step whose failure is left to a later plan.
	isOptional bool
}

func newStep(description string, change func() error) Step {
	return Step{Description: description, change: change}
}

// Apply takes the steps, and calls done after each. It returns the first failure. The caller holds the [Lock].
func (p Plan) Apply(done func(Step)) error {
	var failure error
	for _, step := range p.Steps {
		err := step.change()
		if err == nil {
			done(step)
			continue
		}
		if step.isOptional {
			continue
		}
		if failure == nil {
			failure = fmt.Errorf("cannot %s: %w", step.Description, err)
		}
		if step.ifFailed == nil {
			return failure
		}
		instead, goOn := step.ifFailed()
		if !goOn {
			err := Plan{Steps: instead}.Apply(done)
			return errors.Join(failure, err)
		}
	}
	return failure
}

// Lock is held from the making of a plan to its last step, so that changes that race are made one after the other.
// It returns the function that releases it.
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

// removals returns a removal for each of the paths that exists.
func removals(paths []string) []Step {
	var steps []Step
	for _, path := range paths {
		if exists(path) {
			steps = append(steps, removal(path))
		}
	}
	return steps
}

// withdrawal leaves the node to its own config, which needs no room on the disk.
func withdrawal(path, why string) Step {
	return newStep(fmt.Sprintf("withdraw %s, because %s", path, why), removal(path).change)
}

func writeConfig(path string, content []byte, block jsonobj.Object, source string) Step {
	var settings bytes.Buffer
	_ = json.Compact(&settings, block.Bytes()) // An Object is always valid JSON.
	return newStep(fmt.Sprintf("write %s, with %s", path, &settings), func() error {
		// The copy of the entry may contain credentials, so it is no more readable than its source.
		// On Windows, where a mode does not say who may read, it is left to administrators.
		perm := os.FileMode(0o600)
		info, err := os.Stat(source)
		if err == nil && runtime.GOOS != "windows" {
			perm |= info.Mode().Perm()
		}
		defer reloadAgain(path)
		return files.Replace(path, bytes.NewReader(content), perm)
	})
}

// reloadAgain follows a change of our config. containerd reloads during that change, may find the
// file locked by it, and never tries again. The removal of any file makes it reload once more.
func reloadAgain(path string) {
	if !confdir.IsOwn(path) {
		return
	}
	trigger := path + ".reload.tmp"
	if err := os.WriteFile(trigger, nil, 0o600); err != nil {
		return // The change itself has been made, and containerd has most likely seen it.
	}
	_ = os.Remove(trigger) // If it stays, the next plan removes it.
}

// awaitGone waits for up to a second. Windows deletes a file only when its last reader,
// such as another pod's ADD, closes it, and reports no failure of that.
func awaitGone(path string) error {
	deadline := time.Now().Add(time.Second)
	for exists(path) {
		if !time.Now().Before(deadline) {
			return errors.New("it is still there")
		}
		time.Sleep(10 * time.Millisecond)
	}
	return nil
}

// exists is false for any error: Windows may deny access to a file whose deletion is pending.
func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

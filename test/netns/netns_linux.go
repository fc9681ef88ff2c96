// Package netns gives a test network and mount namespaces of its own.
package netns

import (
	"fmt"
	"os/exec"
	"runtime"
	"syscall"

	"github.com/hnsgate/hnsgate/test/build"
)

// Namespace is one thread that has left the host's namespaces. What runs on it,
// and any process it starts, is in the new ones.
type Namespace struct {
	t    build.T
	work chan func()
}

// New makes the namespaces, with loopback up. They end with the test.
func New(t build.T) *Namespace {
	t.Helper()
	ns := &Namespace{t: t, work: make(chan func())}
	go func() {
		runtime.LockOSThread() // never unlocked, so the thread ends with the goroutine
		for f := range ns.work {
			f()
		}
	}()
	t.Cleanup(func() { close(ns.work) })
	ns.Do(func() error {
		if err := syscall.Unshare(syscall.CLONE_NEWNET | syscall.CLONE_NEWNS); err != nil {
			return fmt.Errorf("making namespaces, which takes root: %w", err)
		}
		return syscall.Mount("", "/", "", syscall.MS_REC|syscall.MS_PRIVATE, "")
	})
	ns.Run("ip", "link", "set", "lo", "up")
	return ns
}

// Do calls f inside, and fails the test on an error.
func (ns *Namespace) Do(f func() error) {
	ns.t.Helper()
	result := make(chan error)
	ns.work <- func() { result <- f() }
	build.Must(ns.t, <-result)
}

// Run runs a command inside, and returns its stdout.
func (ns *Namespace) Run(name string, args ...string) (out string) {
	ns.t.Helper()
	ns.Do(func() (err error) {
		out, err = build.Run("", nil, name, args...)
		return err
	})
	return out
}

// Start starts cmd inside. It gets the signal if the test dies without stopping it.
func (ns *Namespace) Start(cmd *exec.Cmd, onDeath syscall.Signal) {
	ns.t.Helper()
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: onDeath}
	ns.Do(cmd.Start)
}

// Package isolate keeps a suite that runs as root from leaving anything on the machine, however it ends.
package isolate

import (
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"
)

const insideVariable = "HNSGATE_TEST_ISOLATED"

// script is the first process of the new namespaces. When it ends, the kernel kills all others, also those
// that have detached themselves, and drops the mounts. resolv.conf may be a link into /run, and builds need it.
const script = `
resolver=$(readlink -f /etc/resolv.conf) && servers=$(cat "$resolver") || resolver=
mount -t proc none /proc
for dir in /run /var/lib /var/log /dev/shm; do mount -t tmpfs -o mode=755 none $dir; done
chmod 1777 /dev/shm
if [ -n "$resolver" ] && [ ! -e "$resolver" ]; then mkdir -p "${resolver%/*}"; echo "$servers" >"$resolver"; fi
TMPDIR=/dev/shm "$@" || exit
`

// Enter runs this program again in process and mount namespaces of its own, and returns only in there.
// The program fails if a kernel setting has changed meanwhile. Without root, Enter does nothing.
func Enter() {
	if os.Geteuid() != 0 || os.Getenv(insideVariable) != "" {
		return
	}
	settings, cgroups := kernelSettings("/proc/sys"), containerCgroups()
	err := runInside()
	for _, dir := range slices.Backward(containerCgroups()) {
		if !slices.Contains(cgroups, dir) {
			_ = syscall.Rmdir(dir) // this fails for one that has a process, which is then not ours
		}
	}
	if err := errors.Join(err, changes(settings, kernelSettings("/proc/sys"))); err != nil {
		log.Fatal(err)
	}
	os.Exit(0)
}

func runInside() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	cmd := exec.Command("sh", append([]string{"-ec", script, "sh", self}, os.Args[1:]...)...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), insideVariable+"=1"), os.Stdout, os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWPID, Unshareflags: syscall.CLONE_NEWNS, Pdeathsig: syscall.SIGKILL,
	}
	interrupted := make(chan os.Signal, 1)
	signal.Notify(interrupted, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("making namespaces: %w", err)
	}
	go func() {
		<-interrupted
		_ = cmd.Process.Kill() // it may have ended
	}()
	return cmd.Wait()
}

// containerCgroups returns the folders that runc makes for pods, each ahead of those inside it.
func containerCgroups() (dirs []string) {
	roots, _ := filepath.Glob("/sys/fs/cgroup/*/k8s.io") // the pattern is valid
	for _, root := range append(roots, "/sys/fs/cgroup/k8s.io") {
		_ = filepath.WalkDir(root, func(path string, d fs.DirEntry, _ error) error {
			if d != nil && d.IsDir() {
				dirs = append(dirs, path)
			}
			return nil
		})
	}
	return dirs
}

// Package build makes the programs that the suites run: hnsgate as it ships, the
// real plugins, and the helpers under cmd.
package build

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"

	"github.com/gofrs/flock"
)

// T is the part of [testing.T] that the rigs need. The demo and the benchmarks use them too.
type T interface {
	Helper()
	Fatalf(format string, args ...any)
	Cleanup(func())
}

const plugins = "github.com/containernetworking/plugins/plugins/"

var realPlugins = map[string]string{
	"host-local":  plugins + "ipam/host-local",
	"bridge":      plugins + "main/bridge",
	"loopback":    plugins + "main/loopback",
	"win-overlay": plugins + "main/windows/win-overlay",
	"win-bridge":  plugins + "main/windows/win-bridge",
}

var built sync.Map // "os/name" to func() (string, error)

// Root returns the top of the checkout.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(file, "..", "..", "..")
}

// Dir returns the folder for what is built. Each user has one, as only some suites run as root.
func Dir() string { return filepath.Join(Root(), ".build", fmt.Sprint("user-", os.Getuid())) }

// Must fails the test on an error.
func Must(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// Run runs a command in dir, with more environment, and returns its stdout.
func Run(dir string, env []string, name string, args ...string) (string, error) {
	var stderr strings.Builder
	cmd := exec.Command(name, args...)
	cmd.Dir, cmd.Env, cmd.Stderr = dir, append(os.Environ(), env...), &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s %s: %w\n%s%s", name, strings.Join(args, " "), err, out, &stderr)
	}
	return string(out), err
}

// Program returns the path of a program for goos, and builds it on first use.
//
// "flannel-0.4.0" is flannel's plugin as it was last released in a Go module,
// which speaks CNI up to 0.4.0. "flannel" is that source on today's CNI library,
// which takes it to 1.1.0 like the flannel plugin that distributions ship.
func Program(t T, goos, name string) string {
	t.Helper()
	once, _ := built.LoadOrStore(goos+"/"+name, sync.OnceValues(func() (string, error) { return compile(goos, name) }))
	path, err := once.(func() (string, error))()
	Must(t, err)
	return path
}

// Copy puts a program at path.
func Copy(t T, goos, name, path string) {
	t.Helper()
	data, err := os.ReadFile(Program(t, goos, name))
	Must(t, err)
	Must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	// A process forked by a parallel test must not inherit the file while it is open for writing.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	Must(t, os.WriteFile(path, data, 0o755))
}

// Lock keeps suites that run side by side from making the same thing at once.
func Lock(name string) (unlock func(), err error) {
	if err := os.MkdirAll(Dir(), 0o755); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(Dir(), name+".lock"))
	return func() { _ = lock.Close() }, lock.Lock()
}

// compile builds into a folder of this suite's own, so that it replaces nothing which another is running.
func compile(goos, name string) (string, error) {
	dir := filepath.Join(Dir(), filepath.Base(os.Args[0]))
	file, arch := name, runtime.GOARCH
	if goos == "windows" {
		file, arch = name+".exe", "amd64"
	}
	if name == "flannel-win" || name == "calico-win" {
		_, err := Run(Root(), nil, "make", "-s", "build-"+goos, "GOARCH="+arch, "BIN="+dir)
		return filepath.Join(dir, goos+"-"+arch, file), err
	}

	if name == "contract" {
		_, err := Run(Root(), nil, "make", "-s", "contract", "BIN="+dir)
		return filepath.Join(dir, "hnsgate-contract.exe"), err
	}
	if name == "crictl" {
		_, err := Run(Root(), nil, "make", "-s", "crictl-windows", "TOOLS="+dir)
		return filepath.Join(dir, "bin", "windows_amd64", file), err
	}

	env := []string{"GOOS=" + goos, "GOARCH=" + arch, "CGO_ENABLED=0"}
	module, old := filepath.Join(Root(), "test"), filepath.Join(Root(), "test", "oldflannel")
	sources := []string{"./cmd/" + name}
	switch {
	case realPlugins[name] != "":
		sources = []string{realPlugins[name]}
	case name == "flannel-0.4.0":
		module, sources = old, []string{plugins + "meta/flannel"}
	case name == "flannel":
		list, err := Run(old, env, "go", "list", "-f", "{{range .GoFiles}}{{$.Dir}}/{{.}}\n{{end}}", plugins+"meta/flannel")
		if err != nil {
			return "", err
		}
		sources = strings.Split(strings.TrimSpace(list), "\n")
	}
	path := filepath.Join(dir, goos, file)
	_, err := Run(module, env, "go", append([]string{"build", "-ldflags=-s -w", "-o", path}, sources...)...)
	return path, err
}

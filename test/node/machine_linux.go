package node

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hnsgate/hnsgate/test/build"
)

// SetAdapter gives an adapter exactly these addresses, and makes it if need be.
// A name has at most 15 bytes and no space.
func (n *Node) SetAdapter(name string, cidrs ...string) {
	n.t.Helper()
	had, exists := n.adapters[name]
	if !exists {
		peer := fmt.Sprint("wire", len(n.adapters))
		n.ns.Run("ip", "link", "add", name, "type", "veth", "peer", "name", peer)
		n.ns.Run("ip", "link", "set", peer, "up")
		n.ns.Run("ip", "link", "set", name, "up")
	}
	for _, cidr := range slices.Backward(had) {
		if !slices.Contains(cidrs, cidr) {
			n.ns.Run("ip", "address", "del", cidr, "dev", name)
		}
	}
	for _, cidr := range cidrs {
		n.ns.Run("ip", "address", "replace", cidr, "dev", name)
	}
	n.adapters[name] = cidrs
}

// Disable takes an adapter down. It keeps its IPv4 addresses.
func (n *Node) Disable(name string) { n.ns.Run("ip", "link", "set", name, "down") }

// Path returns where a file on C: is on this machine.
func (n *Node) Path(path string) string { return hostPath(n.prefix, path) }

// Write writes a file in place, making its folders.
func (n *Node) Write(path, content string) {
	n.t.Helper()
	build.Must(n.t, os.MkdirAll(filepath.Dir(n.Path(path)), 0o755))
	build.Must(n.t, os.WriteFile(n.Path(path), []byte(content), 0o644))
}

// Read returns a file's content, or "" if there is none.
func (n *Node) Read(path string) string {
	data, _ := os.ReadFile(n.Path(path))
	return string(data)
}

// Remove removes a file or a whole folder.
func (n *Node) Remove(path string) {
	n.t.Helper()
	build.Must(n.t, os.RemoveAll(n.Path(path)))
}

// List returns the names in a folder.
func (n *Node) List(dir string) (names []string) {
	entries, _ := os.ReadDir(n.Path(dir))
	for _, e := range entries {
		names = append(names, e.Name())
	}
	return names
}

// Put copies a program that [build.Program] knows to path.
func (n *Node) Put(program, path string) {
	n.t.Helper()
	build.Copy(n.t, "windows", program, n.Path(path))
}

// Mount puts a small volume on a folder, which only the node sees. It is full, or read-only.
func (n *Node) Mount(dir string, full bool) {
	n.t.Helper()
	build.Must(n.t, os.MkdirAll(n.Path(dir), 0o755))
	if !full {
		n.ns.Run("mount", "-t", "tmpfs", "-o", "ro,mode=755", "none", n.Path(dir))
		return
	}
	n.ns.Run("mount", "-t", "tmpfs", "-o", "size=4k,mode=755", "none", n.Path(dir))
	n.ns.Do(func() error { return os.WriteFile(n.Path(dir+`\filler`), make([]byte, 4096), 0o644) })
}

// DropExports leaves HNS's DLL without its network functions.
func (n *Node) DropExports() {
	n.t.Helper()
	build.Must(n.t, os.Rename(n.Path(system32+"computenetwork-partial.dll"), n.Path(system32+"computenetwork.dll")))
}

// WriteCalicoMarker does what Calico's start-up script does after its clean-up.
func (n *Node) WriteCalicoMarker() { ask[bool](n, "WriteCalicoMarker", true) }

// AgeMarks moves the boot check's registry marks back in time.
func (n *Node) AgeMarks(d time.Duration) { ask[bool](n, "AgeMarks", d) }

// DeleteMarks deletes the boot check's registry key.
func (n *Node) DeleteMarks() { ask[bool](n, "DeleteMarks", true) }

// Lock keeps a file open for writing, sharing it with nobody.
func (n *Node) Lock(path string) (unlock func()) {
	handle := ask[uintptr](n, "Lock", path)
	return func() { ask[bool](n, "Unlock", handle) }
}

// Processes returns the Linux process IDs of the node's programs whose path contains text.
func (n *Node) Processes(text string) (pids []int) {
	own, _ := os.Readlink(fmt.Sprintf("/proc/%d/ns/net", n.server.Process.Pid))
	dirs, _ := filepath.Glob("/proc/[0-9]*")
	for _, dir := range dirs {
		ns, _ := os.Readlink(dir + "/ns/net")
		cmdline, _ := os.ReadFile(dir + "/cmdline")
		if ns == own && strings.Contains(string(cmdline), text) {
			pid, _ := strconv.Atoi(filepath.Base(dir))
			pids = append(pids, pid)
		}
	}
	return pids
}

// AddDrive gives the node an empty drive D.
func (n *Node) AddDrive() {
	n.t.Helper()
	build.Must(n.t, os.Mkdir(filepath.Join(n.prefix, "drive_d"), 0o755))
	build.Must(n.t, os.Symlink("../drive_d", filepath.Join(n.prefix, "dosdevices", "d:")))
}

// MakeReadOnly keeps the node, but not the test, from writing in a folder.
func (n *Node) MakeReadOnly(dir string) {
	n.t.Helper()
	n.ns.Run("mount", "-o", "bind,ro", n.Path(dir), n.Path(dir))
}

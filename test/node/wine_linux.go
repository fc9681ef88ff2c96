package node

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/hnsgate/hnsgate/test/build"
)

const (
	// Debian's /usr/bin/wine is a script that looks for 32-bit Wine first.
	wine       = "/usr/lib/wine/wine64"
	wineserver = "/usr/lib/wine/wineserver64"
	simPort    = "4789" // each node has its own loopback
	system32   = `C:\windows\system32\`
	preload    = "robust.so" // in the prefix; see dll/robust.c
)

// wineCommand runs a Windows program, and all that it starts, at fixed addresses.
// Linux otherwise puts the heap of about one process in 8,000 on the page that
// Wine needs at 0x7ffe0000, and that process fails to start.
func wineCommand(args ...string) []string {
	return append([]string{"setarch", "--addr-no-randomize", wine}, args...)
}

func wineEnv(prefix string) []string {
	return []string{
		"WINEPREFIX=" + prefix, "TMPDIR=" + filepath.Dir(prefix), "HOME=" + filepath.Dir(prefix), "LANG=C.UTF-8",
		"WINEDEBUG=-all", "WINEDLLOVERRIDES=mscoree,mshtml,winemenubuilder.exe=", "PATH=/usr/bin:/bin",
	}
}

// template is a Wine prefix with the stand-in DLLs. It is made once for each
// version of them and of Wine, and every node starts as a copy of it.
var template = sync.OnceValues(func() (string, error) {
	sources := filepath.Join(build.Root(), "test", "node", "dll")
	inputs, err := build.Run(sources, nil, "sh", "-c", wineserver+" --version 2>&1 && cat *.c")
	if err != nil {
		return "", fmt.Errorf("the simulated node needs Wine; make deps installs it: %w", err)
	}
	dir := filepath.Join(build.Dir(), fmt.Sprintf("wine-%.4x", sha256.Sum256([]byte(inputs))))
	unlock, err := build.Lock("wine")
	if err != nil {
		return "", err
	}
	defer unlock()
	prefix, done := filepath.Join(dir, "prefix"), filepath.Join(dir, "done")
	if _, err := os.Stat(done); err == nil {
		return prefix, nil
	}

	dlls := hostPath(prefix, system32)
	compile := func(dll string, args ...string) []string {
		return append([]string{"x86_64-w64-mingw32-gcc", "-shared", "-O2", "-s", "-DPORT=" + simPort, "-o", filepath.Join(dlls, dll)}, args...)
	}
	for _, command := range [][]string{
		{"rm", "-rf", dir},
		{"mkdir", "-p", prefix},
		append([]string{"unshare", "-n"}, wineCommand("wineboot", "--init")...),
		{wineserver, "--wait"},
		// With a drive for Linux's root, Wine takes /run/flannel for the Linux path.
		{"rm", "-f", prefix + "/dosdevices/z:", prefix + "/wineserver"},
		compile("bcryptprimitives.dll", "prng.c", "-ladvapi32"),
		compile("computenetwork.dll", "hns.c", "-lole32"),
		compile("vmcompute.dll", "hns.c", "-lole32"),
		compile("computenetwork-partial.dll", "-DWITHOUT_NETWORKS", "hns.c", "-lole32"),
		{"gcc", "-shared", "-fPIC", "-O2", "-o", filepath.Join(prefix, preload), "robust.c"},
		{"touch", done},
	} {
		if _, err := build.Run(sources, wineEnv(prefix), command[0], command[1:]...); err != nil {
			return "", err
		}
	}
	return prefix, nil
})

// clone shares Windows' own files by hard links. The registry files are copied,
// because Wine would write through a link.
func clone(from, to string) error {
	return filepath.WalkDir(from, func(path string, d fs.DirEntry, err error) error {
		target := to + strings.TrimPrefix(path, from)
		switch {
		case err != nil:
			return err
		case d.IsDir():
			return os.Mkdir(target, 0o755)
		case filepath.Dir(path) != from:
			return os.Link(path, target)
		}
		data, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		return os.WriteFile(target, data, 0o644)
	})
}

func hostPath(prefix, windowsPath string) string {
	return filepath.Join(prefix, "drive_c", strings.ReplaceAll(strings.TrimPrefix(windowsPath, "C:"), `\`, "/"))
}

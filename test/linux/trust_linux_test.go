package linux

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/hnsgate/hnsgate/internal/eventlog"
	"github.com/hnsgate/hnsgate/internal/sys/files"
	"github.com/hnsgate/hnsgate/internal/sys/process"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
	"github.com/hnsgate/hnsgate/test/build"
)

// These are here, and not beside the code, because it takes root to act as another user.

const nobody = 65534

func TestOnlyRootsProcessesOnTheHostCount(t *testing.T) {
	for _, tc := range []struct {
		who        string
		attributes *syscall.SysProcAttr
	}{
		{"root", &syscall.SysProcAttr{}},
		{"a user", &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody}}},
		{"a container", &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWPID}},
	} {
		t.Run(tc.who, func(t *testing.T) {
			cmd := exec.Command("sleep", "60")
			cmd.Args[0], cmd.SysProcAttr = "pretender", tc.attributes
			build.Must(t, cmd.Start())
			build.Eventually(t, "it has its name", func() bool {
				line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", cmd.Process.Pid))
				return len(line) > 0
			})
			listed, err := process.Table{}.Processes("pretender")
			if counts := slices.ContainsFunc(listed, func(p process.Process) bool { return p.PID == cmd.Process.Pid }); err != nil || counts != (tc.who == "root") {
				t.Errorf("that of %s counts: %t, %v", tc.who, counts, err)
			}
			_, _ = cmd.Process.Kill(), cmd.Wait()
		})
	}
}

func TestTheLogFollowsNoLinkOfAUsers(t *testing.T) {
	for _, linked := range []string{"log", "log/hnsgate", "log/hnsgate/hnsgate.log"} {
		root, victim := t.TempDir(), t.TempDir()
		link, target := filepath.Join(root, linked), victim
		if filepath.Ext(linked) != "" {
			target = filepath.Join(victim, "file")
		}
		build.Must(t, errors.Join(os.MkdirAll(filepath.Dir(link), 0o755), os.Symlink(target, link), os.Lchown(link, nobody, nobody)))
		log := eventlog.New(filepath.Join(root, "log/hnsgate/hnsgate.log"), eventlog.Caller{})
		log.Add(eventlog.Warning, hnsready.Verdict{}, 0)
		log.Close()
		if written, _ := os.ReadDir(victim); len(written) > 0 {
			t.Errorf("through %s it has made %v", linked, written)
		}
	}
}

func TestAUsersFileIsNotTrusted(t *testing.T) {
	path := filepath.Join(t.TempDir(), "record")
	build.Must(t, os.WriteFile(path, []byte("{}"), 0o644))
	_, errOfRoots := files.ReadTrusted(path, 10)
	build.Must(t, os.Chown(path, nobody, nobody))
	if _, err := files.ReadTrusted(path, 10); err == nil || errOfRoots != nil {
		t.Errorf("root's: %v; a user's: %v", errOfRoots, err)
	}
}

func TestTheOwnerThatCountsIsThatOfTheFileThatIsRead(t *testing.T) {
	dir := t.TempDir()
	path, other := filepath.Join(dir, "record"), filepath.Join(dir, "other")
	build.Must(t, errors.Join(os.WriteFile(path, []byte("root's"), 0o644), os.WriteFile(other, []byte("a user's"), 0o644), os.Chown(other, nobody, nobody)))
	ctx, stop := context.WithCancel(t.Context())
	swapping := build.Go(func() (err error) {
		for ctx.Err() == nil && err == nil {
			err = unix.Renameat2(unix.AT_FDCWD, path, unix.AT_FDCWD, other, unix.RENAME_EXCHANGE)
		}
		return err
	})
	for range 20_000 {
		if data, err := files.ReadTrusted(path, 10); err == nil && string(data) != "root's" {
			t.Errorf("it has trusted %s", data)
			break
		}
	}
	stop()
	build.Must(t, <-swapping)
}

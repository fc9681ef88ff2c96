package contract

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/windows"

	"github.com/hnsgate/hnsgate/internal/host"
	"github.com/hnsgate/hnsgate/internal/sys/files"
	"github.com/hnsgate/hnsgate/internal/sys/text"
)

var destructive = flag.Bool("destructive", false,
	"also make a network and stop HNS. That can take this node's address away, for a while or until a reboot.")

var (
	isWine = windows.NewLazySystemDLL("ntdll.dll").NewProc("wine_get_version").Find() == nil
	table  [][3]string
)

// roleVariable makes this program a helper of one of its tests.
const roleVariable = "CONTRACT_ROLE"

func TestMain(m *testing.M) {
	if role := os.Getenv(roleVariable); role != "" {
		playRole(role)
		return
	}
	flag.Parse()
	if *destructive {
		if err := refuseAPodNetwork(); err != nil {
			fmt.Println("-destructive is refused:", err)
			os.Exit(2)
		}
		fmt.Println("This makes a network and stops HNS, which can take this node's address away.")
	}
	code := m.Run()
	account, _ := user.Current()
	system := host.Local{}.System()
	if isWine {
		system = "Wine, with a simulated HNS: a confirmation here shows only that the simulator agrees"
	}
	fmt.Printf("\nOn %s, as %s\n\n| assumption | outcome | why |\n|---|---|---|\n", system, cmp.Or(account, new(user.User)).Username)
	for _, row := range table {
		fmt.Printf("| %s |\n", text.Printable(strings.Join(row[:], " | ")))
	}
	os.Exit(code)
}

// trial is the test of one assumption.
type trial struct {
	*testing.T
	why string
}

func assume(t *testing.T, assumption string) *trial {
	tr := &trial{T: t}
	t.Cleanup(func() {
		outcome := "confirmed"
		if t.Failed() {
			outcome = "broken"
		} else if t.Skipped() {
			outcome = "not tried"
		}
		table = append(table, [3]string{assumption, outcome, tr.why})
	})
	return tr
}

// confirmedIf ends the trial unless ok. Either way the table gets what was seen.
func (t *trial) confirmedIf(ok bool, seen string, args ...any) {
	t.Helper()
	t.why = fmt.Sprintf(seen, args...)
	if !ok {
		t.Fatal(t.why)
	}
}

func (t *trial) must(err error) {
	t.Helper()
	if err != nil {
		t.confirmedIf(false, "%v", err)
	}
}

func (t *trial) needs(ok bool, what string) {
	t.Helper()
	if !ok {
		t.why = "it needs " + what
		t.Skip(t.why)
	}
}

// ctx bounds a call to an HNS that hangs.
func (t *trial) ctx() context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	return ctx
}

// tempDir is in place of TempDir, whose removal Wine cannot do.
func (t *trial) tempDir() string {
	dir, err := os.MkdirTemp("", "hnsgate-contract-")
	t.must(err)
	t.Cleanup(func() {
		names, _ := filepath.Glob(filepath.Join(dir, "*"))
		for _, name := range append(names, dir) {
			_ = files.WhileInUse(func() error { return os.Remove(name) })
		}
	})
	return dir
}

func eventually(isTrue func() bool) bool {
	for end := time.Now().Add(time.Minute); !isTrue(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(end) {
			return false
		}
	}
	return true
}

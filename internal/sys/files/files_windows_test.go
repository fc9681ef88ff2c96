package files

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"sync"
	"testing"

	"golang.org/x/sys/windows"

	"github.com/hnsgate/hnsgate/internal/sys/admin"
)

func TestAFolderThatAnyoneCouldWriteIsTakenBack(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "hnsgate")
	open, err := windows.SecurityDescriptorFromString("D:(A;OICI;FA;;;WD)")
	if err != nil {
		t.Fatal(err)
	}
	dacl, _, err := open.DACL()
	if err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(os.Mkdir(dir, 0o777), windows.SetNamedSecurityInfo(dir, windows.SE_FILE_OBJECT, windows.DACL_SECURITY_INFORMATION, nil, nil, dacl, nil)); err != nil {
		t.Fatal(err)
	}
	// Wine lets Everyone inherit the right to read, whatever the ACL says.
	anyoneWrites := func() bool {
		sd, err := windows.GetNamedSecurityInfo(dir, windows.SE_FILE_OBJECT, windows.DACL_SECURITY_INFORMATION)
		if err != nil {
			t.Fatal(err)
		}
		const readOnly = "0x1200a9"
		rights := regexp.MustCompile(`;(\w+);;;WD\)`).FindStringSubmatch(sd.String())
		return rights != nil && rights[1] != readOnly
	}
	if !anyoneWrites() {
		t.Fatal("the folder should start out open")
	}
	if err := MakePrivateDir(dir); err != nil {
		t.Fatal(err)
	}
	if anyoneWrites() {
		t.Error("it is still open")
	}
}

// The first pods of a node make the log and the state folder together.
func TestManyCallersMayMakeTheSameThingPrivate(t *testing.T) {
	const rounds, callers = 200, 8
	for _, c := range []struct {
		name        string
		makePrivate func(path string) error
	}{
		{"a folder", MakePrivateDir},
		{"a file", func(path string) error {
			f, err := OpenPrivate(path)
			if err != nil {
				return err
			}
			return f.Close()
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			dir := t.TempDir()
			for round := range rounds {
				path := filepath.Join(dir, fmt.Sprint(round))
				var wg sync.WaitGroup
				for range callers {
					wg.Go(func() {
						if err := c.makePrivate(path); err != nil {
							t.Errorf("round %d: %v", round, err)
						}
						if !admin.OwnsFile(path) {
							t.Errorf("round %d: it is taken for an ordinary user's", round)
						}
					})
				}
				wg.Wait()
			}
		})
	}
}

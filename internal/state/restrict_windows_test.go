package state

import (
	"path/filepath"
	"regexp"
	"testing"
	"unsafe"

	"golang.org/x/sys/windows"
)

func TestAFolderThatAnyoneCouldWriteIsTakenBack(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "hnsgate")
	open, err := windows.SecurityDescriptorFromString("D:(A;OICI;FA;;;WD)")
	if err != nil {
		t.Fatal(err)
	}
	attributes := windows.SecurityAttributes{Length: uint32(unsafe.Sizeof(windows.SecurityAttributes{})), SecurityDescriptor: open}
	if err := windows.CreateDirectory(windows.StringToUTF16Ptr(dir), &attributes); err != nil {
		t.Fatal(err)
	}
	// Wine lets Everyone inherit the right to read, whatever it is told.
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
	if err := Prepare(dir); err != nil || anyoneWrites() {
		t.Errorf("it is still open: %v", err)
	}
}

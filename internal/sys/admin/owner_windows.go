package admin

import (
	"os"
	"path/filepath"
	"slices"
	"sync"
	"unsafe"

	"golang.org/x/sys/windows"
)

// These accounts have the same SID on every machine.
const (
	system           = "S-1-5-18"
	administrators   = "S-1-5-32-544"
	trustedInstaller = "S-1-5-80-956008885-3418522649-1831038044-1853292631-2271478464"
)

// ownAccounts returns the SIDs of this process's user, and of the owner of what it makes.
var ownAccounts = sync.OnceValue(func() []string {
	var sids []string
	token := windows.GetCurrentProcessToken()
	for _, class := range []uint32{windows.TokenUser, windows.TokenOwner} {
		// Both answers start with a pointer into the rest.
		var info struct {
			sid  *windows.SID
			rest [128]byte
		}
		size := uint32(unsafe.Sizeof(info))
		err := windows.GetTokenInformation(token, class, (*byte)(unsafe.Pointer(&info)), size, &size)
		if err == nil {
			sids = append(sids, info.sid.String())
		}
	}
	return sids
})

// isBuiltIn reports whether every process counts this account as an administrator.
func isBuiltIn(sid string) bool {
	return sid == system || sid == administrators || sid == trustedInstaller
}

// isAdministrator reports whether this process counts the account as an administrator.
func isAdministrator(sid string) bool { return isBuiltIn(sid) || slices.Contains(ownAccounts(), sid) }

// Owns reports whether an object is an administrator's.
func Owns(h windows.Handle, kind windows.SE_OBJECT_TYPE) bool {
	return isAdministrator(ownerOf(h, kind))
}

// OwnsFile reports whether a file, or the link in its place, is an administrator's.
func OwnsFile(path string) bool { return isAdministrator(ownerOfFile(path)) }

// OwnsOpenFile reports whether a file is an administrator's.
func OwnsOpenFile(f *os.File) bool { return Owns(windows.Handle(f.Fd()), windows.SE_FILE_OBJECT) }

// IsPersonal reports whether a file counts as an administrator's only because this process's user owns it, while its
// folder is not that user's. A process of another user then ignores the file, even if it is SYSTEM's.
// Where the folder is that user's too, as all folders are under Wine, no other user is meant to read it.
func IsPersonal(path string) bool {
	owner := ownerOfFile(path)
	if isBuiltIn(owner) || !isAdministrator(owner) {
		return false
	}
	return ownerOfFile(filepath.Dir(path)) != owner
}

// ownerOf returns the SID of an object's owner, or "" if that cannot be read.
func ownerOf(h windows.Handle, kind windows.SE_OBJECT_TYPE) string {
	sd, err := windows.GetSecurityInfo(h, kind, windows.OWNER_SECURITY_INFORMATION)
	if err != nil {
		return ""
	}
	owner, _, err := sd.Owner()
	if err != nil || owner == nil {
		return ""
	}
	return owner.String()
}

// ownerOfFile is ownerOf for a file, a folder, or the link in its place.
func ownerOfFile(path string) string {
	h, err := openForSecurity(path, windows.FILE_FLAG_OPEN_REPARSE_POINT)
	if err != nil {
		return ""
	}
	defer closeHandle(h)
	return ownerOf(h, windows.SE_FILE_OBJECT)
}

// openForSecurity opens a file or a folder only to read its security, and keeps nobody else out.
func openForSecurity(path string, flags uint32) (windows.Handle, error) {
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return 0, err
	}
	const share = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE | windows.FILE_SHARE_DELETE
	flags |= windows.FILE_FLAG_BACKUP_SEMANTICS // Without this, a folder cannot be opened.
	return windows.CreateFile(name, windows.READ_CONTROL, share, nil, windows.OPEN_EXISTING, flags, 0)
}

func closeHandle(h windows.Handle) {
	_ = windows.CloseHandle(h) // Nothing was written through it.
}

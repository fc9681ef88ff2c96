package admin

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"golang.org/x/sys/windows"
)

// Only is the security of all that hnsgate makes for itself: SYSTEM and the Administrators have all rights, and nobody
// else has any. By default a file below C:\ lets every user write, and SYSTEM's mutex shuts out the Administrators.
var Only = sync.OnceValue(func() *windows.SecurityAttributes {
	sd, _ := windows.SecurityDescriptorFromString("O:BAD:P(A;OICI;GA;;;SY)(A;OICI;GA;;;BA)") // it is valid
	attributes := &windows.SecurityAttributes{SecurityDescriptor: sd}
	attributes.Length = uint32(unsafe.Sizeof(*attributes))
	return attributes
})

// Restrict gives an object that exists the security of [Only].
func Restrict(h windows.Handle, kind windows.SE_OBJECT_TYPE) error {
	sd := Only().SecurityDescriptor
	owner, _, errOwner := sd.Owner()
	dacl, _, errDACL := sd.DACL()
	if err := cmp.Or(errOwner, errDACL); err != nil {
		return err
	}
	const parts = windows.OWNER_SECURITY_INFORMATION | windows.DACL_SECURITY_INFORMATION |
		windows.PROTECTED_DACL_SECURITY_INFORMATION
	err := windows.SetSecurityInfo(h, kind, parts, owner, nil, dacl, nil)
	// The call first reads the present security. That fails, at least under Wine, if another caller changes it
	// meanwhile. All callers set the same, so it changes only once.
	if errors.Is(err, windows.ERROR_INSUFFICIENT_BUFFER) {
		err = windows.SetSecurityInfo(h, kind, parts, owner, nil, dacl, nil)
	}
	return err
}

const (
	system           = "S-1-5-18"
	administrators   = "S-1-5-32-544"
	trustedInstaller = "S-1-5-80-956008885-3418522649-1831038044-1853292631-2271478464"
	// The accounts that exist only inside a container start with this.
	containerAccounts = "S-1-5-93-"
)

// self returns the user of this process, and the owner of what it makes.
var self = sync.OnceValue(func() (sids [2]string) {
	token := windows.GetCurrentProcessToken()
	for i, class := range []uint32{windows.TokenUser, windows.TokenOwner} {
		var info struct { // both answers start with a pointer into the rest
			sid  *windows.SID
			rest [128]byte
		}
		size := uint32(unsafe.Sizeof(info))
		if windows.GetTokenInformation(token, class, (*byte)(unsafe.Pointer(&info)), size, &size) == nil {
			sids[i] = info.sid.String()
		}
	}
	return sids
})

func is(sid *windows.SID) bool {
	return slices.Contains([]string{system, administrators, trustedInstaller, self()[0], self()[1]}, sid.String())
}

// Owns reports whether an object is an administrator's.
func Owns(h windows.Handle, kind windows.SE_OBJECT_TYPE) bool {
	sd, err := windows.GetSecurityInfo(h, kind, windows.OWNER_SECURITY_INFORMATION)
	if err != nil {
		return false
	}
	owner, _, err := sd.Owner()
	return err == nil && owner != nil && is(owner)
}

// OwnsFile reports whether a file, or the link in its place, is an administrator's.
func OwnsFile(path string) bool {
	return ofFile(path, windows.FILE_FLAG_OPEN_REPARSE_POINT, func(h windows.Handle) bool {
		return Owns(h, windows.SE_FILE_OBJECT)
	})
}

// OwnsOpenFile reports whether a file is an administrator's.
func OwnsOpenFile(f *os.File) bool { return Owns(windows.Handle(f.Fd()), windows.SE_FILE_OBJECT) }

// ControlsLink reports whether a link or a mount point is an administrator's, and safe to follow.
//
// The link's owner alone proves little: a user who may write in an empty folder can turn it into a junction, which
// keeps the folder's owner. So the target must also be a place where our files do no harm. That is the root of a
// volume, or an administrator's folder outside those of Windows and its programs.
func ControlsLink(path string) bool {
	return OwnsFile(path) && ofFile(path, 0, func(target windows.Handle) bool {
		buffer := make([]uint16, windows.MAX_LONG_PATH)
		if _, err := windows.GetFinalPathNameByHandle(target, &buffer[0], uint32(len(buffer)), 0); err != nil {
			return false
		}
		final := strings.TrimPrefix(windows.UTF16ToString(buffer), `\\?\`)
		if !filepath.IsAbs(final) { // it is on a share, which is named UNC\server\...
			return false
		}
		isRoot := filepath.Dir(final) == final
		return isRoot || Owns(target, windows.SE_FILE_OBJECT) && !isSystemFolder(final)
	})
}

func isSystemFolder(path string) bool {
	return slices.ContainsFunc([]*windows.KNOWNFOLDERID{
		windows.FOLDERID_Windows, windows.FOLDERID_ProgramFiles, windows.FOLDERID_ProgramFilesX86,
		windows.FOLDERID_ProgramData, windows.FOLDERID_UserProfiles,
	}, func(id *windows.KNOWNFOLDERID) bool {
		folder, err := windows.KnownFolderPath(id, 0)
		return err == nil && strings.HasPrefix(strings.ToLower(path)+`\`, strings.ToLower(folder)+`\`)
	})
}

func ofFile(path string, flags uint32, test func(windows.Handle) bool) bool {
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return false
	}
	const share = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE | windows.FILE_SHARE_DELETE
	flags |= windows.FILE_FLAG_BACKUP_SEMANTICS // which opens a folder too
	h, err := windows.CreateFile(name, windows.READ_CONTROL, share, nil, windows.OPEN_EXISTING, flags, 0)
	if err != nil {
		return false
	}
	defer func() { _ = windows.CloseHandle(h) }()
	return test(h)
}

// RunsOnHost reports whether a process has an administrator's rights on the host. The host's list also
// has the processes of its containers, under any name and any account, each container in a session of its own.
func RunsOnHost(process windows.Handle) (bool, error) {
	var token windows.Token
	if err := windows.OpenProcessToken(process, windows.TOKEN_QUERY, &token); err != nil {
		return false, err
	}
	defer func() { _ = token.Close() }()
	user, errUser := token.GetTokenUser()
	groups, errGroups := token.GetTokenGroups()
	var session, size uint32
	errSession := windows.GetTokenInformation(token, windows.TokenSessionId, (*byte)(unsafe.Pointer(&session)), 4, &size)
	err := cmp.Or(errUser, errGroups, errSession)
	if err != nil || strings.HasPrefix(user.User.Sid.String(), containerAccounts) {
		return false, err
	}
	isAdministrator := slices.ContainsFunc(groups.AllGroups(), func(g windows.SIDAndAttributes) bool {
		return g.Attributes&windows.SE_GROUP_ENABLED != 0 && g.Sid.String() == administrators
	})
	return isAdministrator && isHostSession(session), nil
}

// isHostSession is true for the services' session, which HostProcess pods share, and for interactive ones.
func isHostSession(id uint32) bool {
	var own uint32
	if id == 0 || windows.ProcessIdToSessionId(windows.GetCurrentProcessId(), &own) == nil && id == own {
		return true
	}
	var first *windows.WTS_SESSION_INFO
	var count uint32
	if windows.WTSEnumerateSessions(0, 0, 1, &first, &count) != nil {
		return false
	}
	defer windows.WTSFreeMemory(uintptr(unsafe.Pointer(first)))
	return slices.ContainsFunc(unsafe.Slice(first, count), func(s windows.WTS_SESSION_INFO) bool {
		return s.SessionID == id
	})
}

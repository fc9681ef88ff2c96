package admin

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"golang.org/x/sys/windows"
)

// Only is the security of all that hnsgate makes for itself: SYSTEM and the Administrators have all rights, and
// nobody else has any. By default a file below C:\ lets every user write, and SYSTEM's mutex shuts out the
// Administrators.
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
	return windows.SetSecurityInfo(h, kind, parts, owner, nil, dacl, nil)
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

// IsSystem reports whether this process runs as SYSTEM.
func IsSystem() bool { return self()[0] == system }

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
	return ofFile(path, func(h windows.Handle) bool { return Owns(h, windows.SE_FILE_OBJECT) })
}

// ControlsLink reports whether no ordinary user could have made the link. One who may write
// in an empty folder can turn that into a junction, which keeps the folder's owner.
func ControlsLink(path string) bool {
	return ofFile(path, func(h windows.Handle) bool { return Owns(h, windows.SE_FILE_OBJECT) && !othersMayWrite(h) })
}

func ofFile(path string, holds func(windows.Handle) bool) bool {
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return false
	}
	const share = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE | windows.FILE_SHARE_DELETE
	const itself = windows.FILE_FLAG_BACKUP_SEMANTICS | windows.FILE_FLAG_OPEN_REPARSE_POINT
	h, err := windows.CreateFile(name, windows.READ_CONTROL, share, nil, windows.OPEN_EXISTING, itself, 0)
	if err != nil {
		return false
	}
	defer func() { _ = windows.CloseHandle(h) }()
	return holds(h)
}

func othersMayWrite(h windows.Handle) bool {
	const write = windows.FILE_WRITE_DATA | windows.FILE_WRITE_ATTRIBUTES | windows.WRITE_DAC | windows.WRITE_OWNER |
		windows.GENERIC_WRITE | windows.GENERIC_ALL
	sd, err := windows.GetSecurityInfo(h, windows.SE_FILE_OBJECT, windows.DACL_SECURITY_INFORMATION)
	if err != nil {
		return true
	}
	dacl, _, err := sd.DACL()
	if err != nil || dacl == nil {
		return true
	}
	for i := range uint32(dacl.AceCount) {
		var ace *windows.ACCESS_ALLOWED_ACE
		if windows.GetAce(dacl, i, &ace) != nil {
			return true
		}
		applies := ace.Header.AceType == windows.ACCESS_ALLOWED_ACE_TYPE && ace.Header.AceFlags&windows.INHERIT_ONLY_ACE == 0
		if applies && ace.Mask&write != 0 && !is((*windows.SID)(unsafe.Pointer(&ace.SidStart))) {
			return true
		}
	}
	return false
}

// RunsOnHost reports whether a process has an administrator's rights on the host. The host's list also
// has the processes of its containers, under any name and any account, each container in a session of its own.
func RunsOnHost(process windows.Handle) bool {
	var token windows.Token
	if windows.OpenProcessToken(process, windows.TOKEN_QUERY, &token) != nil {
		return false
	}
	defer func() { _ = token.Close() }()
	user, errUser := token.GetTokenUser()
	groups, errGroups := token.GetTokenGroups()
	var session, size uint32
	errSession := windows.GetTokenInformation(token, windows.TokenSessionId, (*byte)(unsafe.Pointer(&session)), 4, &size)
	if cmp.Or(errUser, errGroups, errSession) != nil || strings.HasPrefix(user.User.Sid.String(), containerAccounts) {
		return false
	}
	isAdministrator := slices.ContainsFunc(groups.AllGroups(), func(g windows.SIDAndAttributes) bool {
		return g.Attributes&windows.SE_GROUP_ENABLED != 0 && g.Sid.String() == administrators
	})
	return isAdministrator && isHostSession(session)
}

// isHostSession is true for that of the services, which HostProcess pods share, and for those of people.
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

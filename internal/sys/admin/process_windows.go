package admin

import (
	"slices"
	"strings"
	"unsafe"

	"golang.org/x/sys/windows"
)

// containerAccounts starts the SID of each account that exists only inside a container.
const containerAccounts = "S-1-5-93-"

// RunsOnHost reports whether a process has an administrator's rights on the host. The host's list also
// has the processes of its containers, under any name and any account, each container in a session of its own.
func RunsOnHost(process windows.Handle) (bool, error) {
	var token windows.Token
	if err := windows.OpenProcessToken(process, windows.TOKEN_QUERY, &token); err != nil {
		return false, err
	}
	defer closeHandle(windows.Handle(token))
	user, err := token.GetTokenUser()
	if err != nil {
		return false, err
	}
	groups, err := token.GetTokenGroups()
	if err != nil {
		return false, err
	}
	session, err := sessionOf(token)
	if err != nil {
		return false, err
	}
	if strings.HasPrefix(user.User.Sid.String(), containerAccounts) {
		return false, nil
	}
	return slices.ContainsFunc(groups.AllGroups(), isEnabledAdministrators) && isHostSession(session), nil
}

func isEnabledAdministrators(group windows.SIDAndAttributes) bool {
	return group.Attributes&windows.SE_GROUP_ENABLED != 0 && group.Sid.String() == administrators
}

func sessionOf(token windows.Token) (uint32, error) {
	var session uint32
	size := uint32(unsafe.Sizeof(session))
	err := windows.GetTokenInformation(token, windows.TokenSessionId, (*byte)(unsafe.Pointer(&session)), size, &size)
	return session, err
}

// isHostSession is true for the services' session, which HostProcess pods share, and for interactive ones.
func isHostSession(id uint32) bool {
	const servicesSession = 0
	return id == servicesSession || isOwnSession(id) || isInteractiveSession(id)
}

func isOwnSession(id uint32) bool {
	var own uint32
	err := windows.ProcessIdToSessionId(windows.GetCurrentProcessId(), &own)
	return err == nil && id == own
}

func isInteractiveSession(id uint32) bool {
	var first *windows.WTS_SESSION_INFO
	var count uint32
	if err := windows.WTSEnumerateSessions(0, 0, 1, &first, &count); err != nil {
		return false
	}
	defer windows.WTSFreeMemory(uintptr(unsafe.Pointer(first)))
	return slices.ContainsFunc(unsafe.Slice(first, count), func(s windows.WTS_SESSION_INFO) bool {
		return s.SessionID == id
	})
}

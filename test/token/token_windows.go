// Package token stands in for an ordinary user, on a machine that need not have one.
package token

import (
	"unsafe"

	"golang.org/x/sys/windows"
)

// Without returns this process's token, less these accounts or groups and all privileges.
func Without(kinds ...windows.WELL_KNOWN_SID_TYPE) (restricted windows.Token, err error) {
	var own windows.Token
	if err := windows.OpenProcessToken(windows.CurrentProcess(), windows.TOKEN_ALL_ACCESS, &own); err != nil {
		return 0, err
	}
	defer func() { _ = own.Close() }()
	disabled := make([]windows.SIDAndAttributes, len(kinds))
	for i, kind := range kinds {
		disabled[i].Sid, err = windows.CreateWellKnownSid(kind)
		if err != nil {
			return 0, err
		}
	}
	const disablePrivileges = 1
	ok, _, err := windows.NewLazySystemDLL("advapi32.dll").NewProc("CreateRestrictedToken").Call(uintptr(own), disablePrivileges,
		uintptr(len(disabled)), uintptr(unsafe.Pointer(&disabled[0])), 0, 0, 0, 0, uintptr(unsafe.Pointer(&restricted)))
	if ok == 0 {
		return 0, err
	}
	return restricted, nil
}

// Package token stands in for an ordinary user, on a machine that need not have one.
package token

import (
	"cmp"
	"unsafe"

	"golang.org/x/sys/windows"
)

// WithoutAdministrators returns this process's token, less that group and its privileges.
func WithoutAdministrators() (restricted windows.Token, err error) {
	var own windows.Token
	group, errGroup := windows.CreateWellKnownSid(windows.WinBuiltinAdministratorsSid)
	if err := cmp.Or(errGroup, windows.OpenProcessToken(windows.CurrentProcess(), windows.TOKEN_ALL_ACCESS, &own)); err != nil {
		return 0, err
	}
	defer own.Close()
	const disablePrivileges = 1
	disabled := windows.SIDAndAttributes{Sid: group}
	ok, _, err := windows.NewLazySystemDLL("advapi32.dll").NewProc("CreateRestrictedToken").Call(
		uintptr(own), disablePrivileges, 1, uintptr(unsafe.Pointer(&disabled)), 0, 0, 0, 0, uintptr(unsafe.Pointer(&restricted)))
	if ok == 0 {
		return 0, err
	}
	return restricted, nil
}

package admin

import (
	"errors"
	"sync"
	"unsafe"

	"golang.org/x/sys/windows"
)

// Only returns the security of all that hnsgate makes for itself. SYSTEM and the Administrators have all rights, and
// nobody else has any. By default a file below C:\ lets every user write, and SYSTEM's mutex shuts out the
// Administrators.
var Only = sync.OnceValue(func() *windows.SecurityAttributes {
	const descriptor = "O:BAD:P(A;OICI;GA;;;SY)(A;OICI;GA;;;BA)"
	sd, _ := windows.SecurityDescriptorFromString(descriptor) // The constant is valid.
	attributes := &windows.SecurityAttributes{SecurityDescriptor: sd}
	attributes.Length = uint32(unsafe.Sizeof(*attributes))
	return attributes
})

// Restrict gives an object that exists the security of [Only].
func Restrict(h windows.Handle, kind windows.SE_OBJECT_TYPE) error {
	sd := Only().SecurityDescriptor
	owner, _, err := sd.Owner()
	if err != nil {
		return err
	}
	dacl, _, err := sd.DACL()
	if err != nil {
		return err
	}
	const parts = windows.OWNER_SECURITY_INFORMATION | windows.DACL_SECURITY_INFORMATION |
		windows.PROTECTED_DACL_SECURITY_INFORMATION
	err = windows.SetSecurityInfo(h, kind, parts, owner, nil, dacl, nil)
	// The call first reads the present security. That fails, at least under Wine, if another caller changes it
	// meanwhile. All callers set the same, so it changes only once.
	if errors.Is(err, windows.ERROR_INSUFFICIENT_BUFFER) {
		return windows.SetSecurityInfo(h, kind, parts, owner, nil, dacl, nil)
	}
	return err
}

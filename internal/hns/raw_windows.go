package hns

import (
	"context"
	"unsafe"

	"golang.org/x/sys/windows"
)

var hnsCall = windows.NewLazySystemDLL("vmcompute.dll").NewProc("HNSCall")

// Raw returns v1's answer to a GET as it came, with the fields that hcsshim drops. It is only
// for people to read in a saved node. Nothing is judged from it.
func (Client) Raw(ctx context.Context, path string) ([]byte, error) {
	return call(ctx, "raw GET "+path, func() ([]byte, error) {
		if err := hnsCall.Find(); err != nil {
			return nil, err
		}
		var text *uint16
		result, _, _ := hnsCall.Call(uintptr(unsafe.Pointer(windows.StringToUTF16Ptr("GET"))),
			uintptr(unsafe.Pointer(windows.StringToUTF16Ptr(path))),
			uintptr(unsafe.Pointer(windows.StringToUTF16Ptr(""))), uintptr(unsafe.Pointer(&text)))
		if int32(result) < 0 {
			return nil, errorOf(uint32(result))
		}
		defer windows.CoTaskMemFree(unsafe.Pointer(text))
		return []byte(windows.UTF16PtrToString(text)), nil
	})
}

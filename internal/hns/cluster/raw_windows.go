package cluster

import (
	"context"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/hnsgate/hnsgate/internal/hns"
)

var hnsCall = windows.NewLazySystemDLL("vmcompute.dll").NewProc("HNSCall")

// Raw returns v1's answer to a GET as it came, with the fields that hcsshim drops. It is only
// for people to read in a saved node. Nothing is judged from it.
func (Client) Raw(ctx context.Context, path string) ([]byte, error) {
	return hns.Call(ctx, "raw GET "+path, func() ([]byte, error) {
		if err := hnsCall.Find(); err != nil {
			return nil, err
		}
		var text *uint16
		// The result is an HRESULT, so the thread's last error says nothing more.
		result, _, _ := hnsCall.Call(
			uintptr(unsafe.Pointer(windows.StringToUTF16Ptr("GET"))),
			uintptr(unsafe.Pointer(windows.StringToUTF16Ptr(path))),
			uintptr(unsafe.Pointer(windows.StringToUTF16Ptr(""))), // A GET has no request body.
			uintptr(unsafe.Pointer(&text)),
		)
		if int32(result) < 0 {
			return nil, windows.Errno(uint32(result))
		}
		defer windows.CoTaskMemFree(unsafe.Pointer(text))
		return []byte(windows.UTF16PtrToString(text)), nil
	})
}

package hns

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"unicode/utf16"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/hnsgate/hnsgate/internal/answer"
)

// hcsshim cannot serve here. It has no call that returns only IDs, which is the one cheap way to ask after
// many endpoints, and it does not show an answer as it came. The contract suite compares the two.
var (
	v1 = windows.NewLazySystemDLL("vmcompute.dll")
	v2 = windows.NewLazySystemDLL("computenetwork.dll")

	// No call can be cancelled, so a process never has two in flight.
	slot = make(answer.Slot, 1)
)

func callWindows(ctx context.Context, call Call) ([]byte, error) {
	return answer.InSlot(ctx, slot, func() ([]byte, error) {
		var text, failure *uint16
		var err error
		switch call.Op {
		case Get:
			err = invoke(v1, "HNSCall", nil, wide("GET"), wide(call.Arg), wide(""), unsafe.Pointer(&text))
		case Enumerate:
			err = invoke(v2, "HcnEnumerate"+call.Kind+"s", &failure, query(call.Arg), unsafe.Pointer(&text),
				unsafe.Pointer(&failure))
		case Query:
			err = queryProperties(call.Kind, call.Arg, &text)
		}
		if err == nil && text == nil {
			err = errors.New("it gave an empty answer")
		}
		return []byte(take(&text)), err
	})
}

func queryProperties(kind, id string, text **uint16) error {
	guid, err := windows.GUIDFromString("{" + id + "}")
	if err != nil {
		return fmt.Errorf("its answer makes no sense: %.40q is no ID", id)
	}
	var handle uintptr
	var failure *uint16
	err = invoke(v2, "HcnOpen"+kind, &failure, unsafe.Pointer(&guid), unsafe.Pointer(&handle), unsafe.Pointer(&failure))
	if err != nil {
		return err
	}
	properties, closing := v2.NewProc("HcnQuery"+kind+"Properties"), v2.NewProc("HcnClose"+kind)
	if err := cmp.Or(find(properties), find(closing)); err != nil {
		return err
	}
	result, _, _ := properties.Call(handle, uintptr(query("")), uintptr(unsafe.Pointer(text)),
		uintptr(unsafe.Pointer(&failure)))
	_, _, _ = closing.Call(handle)
	return errorOf(result, &failure)
}

// invoke calls a function whose three or four arguments are all pointers.
// failure is where it puts its record of an error.
func invoke(dll *windows.LazyDLL, name string, failure **uint16, args ...unsafe.Pointer) error {
	function := dll.NewProc(name)
	if err := find(function); err != nil {
		return err
	}
	args = append(args, nil) // the caller cleans the stack, so one too many does no harm
	result, _, _ := function.Call(uintptr(args[0]), uintptr(args[1]), uintptr(args[2]), uintptr(args[3]))
	return errorOf(result, failure)
}

func find(function *windows.LazyProc) error {
	if err := function.Find(); err != nil {
		return fmt.Errorf("a missing export: %s", err.Error())
	}
	return nil
}

func errorOf(result uintptr, failure **uint16) error {
	var record struct{ Error string }
	_ = json.Unmarshal([]byte(take(failure)), &record) // there need not be one
	if int32(result) >= 0 {
		return nil
	}
	return ErrorOf(uint32(result), record.Error)
}

// take returns a text that HNS has allocated, and frees it.
func take(text **uint16) string {
	if text == nil || *text == nil {
		return ""
	}
	copied := windows.UTF16PtrToString(*text)
	windows.CoTaskMemFree(unsafe.Pointer(*text))
	*text = nil
	return copied
}

func wide(text string) unsafe.Pointer {
	return unsafe.Pointer(&utf16.Encode([]rune(text + "\x00"))[0])
}

// query returns v2's document for a filter, which it holds as JSON inside a string.
func query(filter string) unsafe.Pointer {
	type version struct{ Major, Minor int }
	document, _ := json.Marshal(struct {
		SchemaVersion version
		Filter        string `json:",omitempty"`
	}{version{Major: 2}, filter})
	return wide(string(document))
}

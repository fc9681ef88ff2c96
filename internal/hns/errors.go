package hns

import (
	"errors"
	"fmt"

	"github.com/hnsgate/hnsgate/internal/answer"
)

// These are the known causes of a failed query.
var (
	ErrDown         error = &answer.Fault{Kind: answer.Down, Text: "the service is stopped or still starting"}
	ErrAccessDenied error = &answer.Fault{Kind: answer.Denied, Text: "access denied"}
	ErrNotFound     error = &answer.Fault{Kind: answer.Absent, Text: "the object was not found"}
)

// ErrUnconfirmed means that one API lacks the object, and the other gave an error. That is
// reason enough to go on waiting for it, but no evidence that it is absent.
var ErrUnconfirmed = errors.New("only one of HNS's two APIs answered")

// Unconfirmed wraps an error in [ErrUnconfirmed]. It returns nil for nil.
func Unconfirmed(errOfOneAPI error) error {
	if errOfOneAPI == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", ErrUnconfirmed, errOfOneAPI)
}

// errorOf returns the error for a code of Windows or HNS. It goes by the code, because Windows localizes the text.
func errorOf(code uint32) error {
	switch code {
	case 0x5: // ERROR_ACCESS_DENIED
		return fmt.Errorf("%w (%#x)", ErrAccessDenied, code)
	case 0x6b5, 0x6ba, 0x6be, 0x6bf, 0x6d9, // RPC cannot reach the service.
		0x424, 0x426, // The service manager says that it does not exist, or does not run.
		0x803b0020: // HNS is stopping.
		return fmt.Errorf("%w (%#x)", ErrDown, code)
	case 0x490, 0x803b0001, 0x803b0002: // There is no such element, network or endpoint.
		return fmt.Errorf("%w (%#x)", ErrNotFound, code)
	}
	return fmt.Errorf("HNS gave the error %#x", code)
}

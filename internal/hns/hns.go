// Package hns reads the Host Networking Service through hcsshim. It has no way to change it.
//
// HNS answers one call at a time, and pods queue behind ours. On an overlay its lists of endpoints and load
// balancers grow with the cluster, so the methods that fetch one say so.
//
// It has two APIs, v1 and v2. Neither is known to show all that the other does on every Windows
// build, so both are asked before a network or an endpoint counts as absent.
package hns

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/hnsgate/hnsgate/internal/answer"
)

// Causes of a failed query.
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

// API is what a [Client] asks HNS. Each is one function of hcsshim, and returns when its context ends.
type API interface {
	// Endpoint asks v1 for one. Its error is no sign of absence: hcsshim gives
	// only a localized text for a missing object, just as for any other failure.
	Endpoint(ctx context.Context, id string) (Endpoint, error)
	// ListEndpoints asks v1 for all. That is about 1 KB for each pod in the cluster.
	ListEndpoints(context.Context) ([]Endpoint, error)
	// EndpointsNamed asks v2 for those of exactly this name.
	EndpointsNamed(ctx context.Context, name string) ([]Endpoint, error)
}

// Client finds endpoints. Its cache keeps the IDs that spare later searches a list.
type Client struct {
	API
	Cache Cache
}

// Local is this machine's HNS.
var Local API = shim{}

type shim struct{}

// PlainID evens out the spelling of a GUID, in which the two APIs and the runtime differ.
func PlainID(id string) string { return strings.ToLower(strings.Trim(id, "{}")) }

// errorOf returns the error for a code of Windows or HNS. It goes by the code, because Windows localizes the text.
func errorOf(code uint32) error {
	switch code {
	case 0x5:
		return fmt.Errorf("%w (%#x)", ErrAccessDenied, code)
	case 0x6b5, 0x6ba, 0x6be, 0x6bf, 0x6d9, // of RPC
		0x424, 0x426, // of the service manager
		0x803b0020: // HNS is stopping
		return fmt.Errorf("%w (%#x)", ErrDown, code)
	case 0x490, 0x803b0001, 0x803b0002: // an element, a network, an endpoint
		return fmt.Errorf("%w (%#x)", ErrNotFound, code)
	}
	return fmt.Errorf("HNS gave the error %#x", code)
}

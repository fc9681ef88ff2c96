// Package hns reads the Host Networking Service. It has no way to change it.
//
// HNS answers one call at a time, and pods queue behind ours. On an overlay its lists of endpoints and load
// balancers grow with the cluster, so the methods that make one say so.
//
// It has two APIs. Neither is known to show all that the other does on every Windows
// build, so both are asked before a thing counts as absent.
package hns

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/hnsgate/hnsgate/internal/answer"
)

// Causes of a failed query.
var (
	ErrDown         error = &answer.Fault{Kind: answer.Down, Text: "the service is stopped or still starting"}
	ErrAccessDenied error = &answer.Fault{Kind: answer.Denied, Text: "access denied"}
	ErrNotFound     error = &answer.Fault{Kind: answer.Absent, Text: "it is gone before it can be opened"}
)

// Op is a kind of call.
type Op string

// The calls. Get is of v1, and the others are of v2.
const (
	Get       Op = "GET"       // Arg is a path
	Enumerate Op = "Enumerate" // Arg is a filter; the answer is a list of IDs
	Query     Op = "Query"     // Arg is an ID
)

// Call is one question to HNS.
type Call struct {
	Op   Op
	Kind string // in v2: Network, Endpoint or LoadBalancer
	Arg  string
}

func (c Call) String() string { return strings.TrimSpace(fmt.Sprintf("%s%s %s", c.Op, c.Kind, c.Arg)) }

// Exchange is a call and its answer, as that came.
type Exchange struct {
	Call   Call
	Took   time.Duration
	Answer []byte
	Err    error
}

func (e Exchange) String() string {
	line := fmt.Sprintf("HNS %s: %d bytes in %s", e.Call, len(e.Answer), e.Took.Round(10*time.Microsecond))
	if e.Err != nil {
		line += ": " + e.Err.Error()
	}
	return line
}

// Client asks HNS. Its zero value asks this machine's. Its methods return when their context ends.
type Client struct {
	// Service makes one call. If it is nil, Windows does.
	Service func(context.Context, Call) ([]byte, error)
	// Notes, if set, keeps the IDs that spare later processes a list.
	Notes Notes
	// Trace, if set, is told of each call.
	Trace func(Exchange)
}

// Raw makes one call, and returns its answer as it came.
func (c Client) Raw(ctx context.Context, call Call) ([]byte, error) {
	service, began := c.Service, time.Now()
	if service == nil {
		service = callWindows
	}
	text, err := service(ctx, call)
	if c.Trace != nil {
		c.Trace(Exchange{call, time.Since(began), text, err})
	}
	return text, err
}

func ask[T any](ctx context.Context, c Client, call Call) (value T, err error) {
	text, err := c.Raw(ctx, call)
	if err != nil {
		return value, err
	}
	if err := json.Unmarshal(text, &value); err != nil {
		return value, fmt.Errorf("its answer makes no sense: %w", err)
	}
	return value, nil
}

// get asks v1, which wraps its answers.
func get[T any](ctx context.Context, c Client, path string) (T, error) {
	reply, err := ask[struct {
		Success   bool
		Error     string
		ErrorCode int64
		Output    T
	}](ctx, c, Call{Op: Get, Arg: path})
	if err == nil && !reply.Success {
		err = ErrorOf(uint32(reply.ErrorCode), reply.Error)
	}
	return reply.Output, err
}

// enumerate returns the IDs, in lower case, of what fits the filter.
func (c Client) enumerate(ctx context.Context, kind, filter string) ([]string, error) {
	ids, err := ask[[]string](ctx, c, Call{Enumerate, kind, filter})
	for i := range ids {
		ids[i] = PlainID(ids[i])
	}
	return ids, err
}

// PlainID evens out the spelling of a GUID, in which the two APIs and the runtime differ.
func PlainID(id string) string { return strings.ToLower(strings.Trim(id, "{}")) }

// byName is a filter. HNS may ignore the letter case.
func byName(name string) string {
	if name == "" {
		return ""
	}
	filter, _ := json.Marshal(struct{ Name string }{name}) // a string always encodes
	return string(filter)
}

// queryByName asks v2 for the IDs and then for each, which fails if one is deleted
// in between. The next try sees the new state.
func queryByName[T any](ctx context.Context, c Client, kind, name string) (found []T, err error) {
	const tries = 3
	for range tries {
		var ids []string
		ids, err = c.enumerate(ctx, kind, byName(name))
		found = make([]T, len(ids))
		for i := 0; i < len(ids) && err == nil; i++ {
			found[i], err = ask[T](ctx, c, Call{Query, kind, ids[i]})
		}
		if !errors.Is(err, ErrNotFound) {
			break
		}
	}
	if err != nil {
		return nil, err
	}
	return found, nil
}

// ErrorOf returns the error for an HRESULT. It goes by the code, because Windows localizes the text.
func ErrorOf(code uint32, text string) error {
	const win32 = 0x80070000
	if code&0xffff0000 == win32 {
		code -= win32
	}
	cause := errors.New(cmp.Or(text, "HNS gave an error"))
	switch code {
	case 0x5:
		cause = ErrAccessDenied
	case 0x6b5, 0x6ba, 0x6d9, 0x424, 0x426: // of RPC, and of the service manager
		cause = ErrDown
	case 0x490, 0x803b0001, 0x803b0002: // an element, a network, an endpoint
		cause = ErrNotFound
	}
	return fmt.Errorf("%w (%#x)", cause, code)
}

package hns

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/Microsoft/hcsshim"
	"github.com/Microsoft/hcsshim/hcn"
	"golang.org/x/sys/windows"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/sys/debug"
)

// No call can be cancelled, so this process makes one at a time.
var slot = answer.NewSlot()

// Call returns what query does, or an error once ctx has ended. query calls hcsshim, and what names it in a debug line.
// hcsshim panics on a missing export or a NULL answer, and such a panic also becomes an error.
func Call[T any](ctx context.Context, what string, query func() (T, error)) (T, error) {
	began := time.Now()
	value, err := answer.InSlot(ctx, slot, func() (T, error) {
		value, err := query()
		return value, classify(err)
	})
	if err != nil && strings.Contains(err.Error(), "*windows.DLLError") {
		// hcn takes every error for an Errno, and panics on this one.
		err = errors.New("a missing DLL or export in computenetwork.dll")
	}
	outcome := "answered"
	if err != nil {
		outcome = err.Error()
	}
	debug.Printf("HNS %s: %s in %s", what, outcome, time.Since(began).Round(10*time.Microsecond))
	return value, err
}

// classify turns an error of hcsshim's into one of this package's, if it knows the cause.
func classify(err error) error {
	if err == nil {
		return nil
	}
	cause := err
	if v1, ok := errors.AsType[*hcsshim.HcsError](err); ok {
		cause = v1.Err
	} else if v2, ok := errors.AsType[*hcn.HcnError](err); ok {
		cause = v2.Err
	}
	if missing, ok := errors.AsType[*windows.DLLError](err); ok {
		return fmt.Errorf("a missing DLL or export: %s", missing.Msg)
	}
	if code, ok := errors.AsType[windows.Errno](cause); ok {
		return errorOf(uint32(code))
	}
	if errors.As(err, new(*json.SyntaxError)) || errors.As(err, new(*json.UnmarshalTypeError)) {
		return fmt.Errorf("%w: %w", errNonsense, err)
	}
	return err
}

var errNonsense = errors.New("its answer makes no sense")

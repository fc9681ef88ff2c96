//go:build !windows

package hns

import (
	"context"
	"errors"
	"fmt"
)

func callWindows(context.Context, Call) ([]byte, error) {
	return nil, fmt.Errorf("only Windows has HNS: %w", errors.ErrUnsupported)
}

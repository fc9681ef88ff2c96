//go:build !windows

package hns

import (
	"context"
	"errors"
	"fmt"
)

// ErrNoHNS is the answer to every query.
var ErrNoHNS = fmt.Errorf("only Windows has HNS: %w", errors.ErrUnsupported)

func (shim) Endpoint(context.Context, string) (Endpoint, error)         { return Endpoint{}, ErrNoHNS }
func (shim) ListEndpoints(context.Context) ([]Endpoint, error)          { return nil, ErrNoHNS }
func (shim) EndpointsNamed(context.Context, string) ([]Endpoint, error) { return nil, ErrNoHNS }

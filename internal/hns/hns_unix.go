//go:build !windows

package hns

import (
	"context"
	"errors"
	"fmt"
)

var errNoHNS = fmt.Errorf("only Windows has HNS: %w", errors.ErrUnsupported)

// Networks fails.
func (Client) Networks(context.Context, string) ([]Network, error) { return nil, errNoHNS }

// Endpoints fails.
func (Client) Endpoints(context.Context, string) ([]Endpoint, error) { return nil, errNoHNS }

// ListNetworks fails.
func (Client) ListNetworks(context.Context) ([]Network, error) { return nil, errNoHNS }

// ListEndpoints fails.
func (Client) ListEndpoints(context.Context) ([]Endpoint, error) { return nil, errNoHNS }

// Routing fails.
func (Client) Routing(context.Context, string) (Routing, error) { return Routing{}, errNoHNS }

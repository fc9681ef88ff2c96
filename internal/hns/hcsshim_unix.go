//go:build !windows

package hns

import (
	"context"
	"errors"
	"fmt"
)

// ErrNoHNS is the answer to every query.
var ErrNoHNS = fmt.Errorf("only Windows has HNS: %w", errors.ErrUnsupported)

type shim struct{}

func (shim) EndpointV1(context.Context, string) (e Endpoint, _ error)         { return e, ErrNoHNS }
func (shim) EndpointsV1(context.Context) ([]Endpoint, error)                  { return nil, ErrNoHNS }
func (shim) LoadBalancerV1(context.Context, string) (b LoadBalancer, _ error) { return b, ErrNoHNS }
func (shim) LoadBalancersV1(context.Context) ([]LoadBalancer, error)          { return nil, ErrNoHNS }
func (shim) EndpointsV2(context.Context, string) ([]Endpoint, error)          { return nil, ErrNoHNS }
func (shim) RoutingV2(context.Context, string) (r Routing, _ error)           { return r, ErrNoHNS }

// Raw fails: only Windows has HNS.
func (Client) Raw(context.Context, string) ([]byte, error) { return nil, ErrNoHNS }

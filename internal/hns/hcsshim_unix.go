//go:build !windows

package hns

import (
	"context"
	"errors"
	"fmt"
)

var errNoHNS = fmt.Errorf("only Windows has HNS: %w", errors.ErrUnsupported)

type noAPI struct{}

func localAPI(func(Call)) API { return noAPI{} }

func (noAPI) NetworksV1(context.Context) ([]Network, error)                    { return nil, errNoHNS }
func (noAPI) EndpointV1(context.Context, string) (e Endpoint, _ error)         { return e, errNoHNS }
func (noAPI) EndpointsV1(context.Context) ([]Endpoint, error)                  { return nil, errNoHNS }
func (noAPI) LoadBalancerV1(context.Context, string) (b LoadBalancer, _ error) { return b, errNoHNS }
func (noAPI) LoadBalancersV1(context.Context) ([]LoadBalancer, error)          { return nil, errNoHNS }
func (noAPI) NetworksV2(context.Context, string) ([]Network, error)            { return nil, errNoHNS }
func (noAPI) EndpointsV2(context.Context, string) ([]Endpoint, error)          { return nil, errNoHNS }
func (noAPI) RoutingV2(context.Context, string) (r Routing, _ error)           { return r, errNoHNS }

// Raw fails: only Windows has HNS.
func (Client) Raw(context.Context, string) ([]byte, error) { return nil, errNoHNS }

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

// shim is this machine's HNS.
type shim struct{}

// call bounds a function of hcsshim. The slot also recovers its panics, as on a missing export or a NULL answer.
func call[T any](ctx context.Context, what string, query func() (T, error)) (T, error) {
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

// classify turns an error of hcsshim's into one that has a cause.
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

// byName is hcn's Get...ByName, except that it returns every hit and not only the first. hcn lists the IDs
// and then opens each, which fails if one is deleted in between. The next try sees the new state.
func byName[T any](name string, list func(hcn.HostComputeQuery) ([]T, error)) (found []T, err error) {
	const tries = 3
	query := hcn.HostComputeQuery{SchemaVersion: hcn.V2SchemaVersion()}
	if name != "" {
		filter, _ := json.Marshal(struct{ Name string }{name}) // a string always encodes
		query.Filter = string(filter)
	}
	for range tries {
		found, err = list(query)
		if !errors.Is(classify(err), ErrNotFound) {
			break
		}
	}
	return found, err
}

// NetworksV1 lists all networks. Package hnsready has the plain value for one.
func NetworksV1(ctx context.Context) ([]hcsshim.HNSNetwork, error) {
	return call(ctx, "GET /networks/", func() ([]hcsshim.HNSNetwork, error) {
		return hcsshim.HNSListNetworkRequest("GET", "", "")
	})
}

// NetworksV2 passes the name to HNS as a filter, and may return networks of other names too.
func NetworksV2(ctx context.Context, name string) ([]hcn.HostComputeNetwork, error) {
	return call(ctx, "v2 networks named "+name, func() ([]hcn.HostComputeNetwork, error) {
		return byName(name, hcn.ListNetworksQuery)
	})
}

func (shim) RoutingV2(ctx context.Context, networkID string) (Routing, error) {
	n, err := call(ctx, "v2 network "+networkID, func() (*hcn.HostComputeNetwork, error) {
		return hcn.GetNetworkByID(networkID)
	})
	if err != nil {
		return Routing{}, err
	}
	if PlainID(n.Id) != networkID {
		return Routing{}, fmt.Errorf("%w: it is about another network", errNonsense)
	}
	return routingFromV2(*n), nil
}

func (shim) EndpointV1(ctx context.Context, id string) (Endpoint, error) {
	e, err := call(ctx, "GET /endpoints/"+id, func() (*hcsshim.HNSEndpoint, error) {
		return hcsshim.GetHNSEndpointByID(id)
	})
	if err != nil {
		return Endpoint{}, err
	}
	if e == nil || PlainID(e.Id) != id {
		return Endpoint{}, fmt.Errorf("%w: it is about another endpoint", errNonsense)
	}
	return endpointFromV1(*e), nil
}

func (shim) EndpointsV1(ctx context.Context) ([]Endpoint, error) {
	found, err := call(ctx, "GET /endpoints/", hcsshim.HNSListEndpointRequest)
	return convertAll(found, endpointFromV1), err
}

func (shim) EndpointsV2(ctx context.Context, name string) ([]Endpoint, error) {
	found, err := call(ctx, "v2 endpoints named "+name, func() ([]hcn.HostComputeEndpoint, error) {
		return byName(name, hcn.ListEndpointsQuery)
	})
	return convertAll(found, endpointFromV2), err
}

func (shim) LoadBalancerV1(ctx context.Context, id string) (LoadBalancer, error) {
	b, err := call(ctx, "GET /policylists/"+id, func() (*hcsshim.PolicyList, error) {
		return hcsshim.GetPolicyListByID(id)
	})
	if err != nil || b == nil {
		return LoadBalancer{}, err
	}
	return loadBalancerFromV1(*b), nil
}

func (shim) LoadBalancersV1(ctx context.Context) ([]LoadBalancer, error) {
	found, err := call(ctx, "GET /policylists/", hcsshim.HNSListPolicyListRequest)
	return convertAll(found, loadBalancerFromV1), err
}

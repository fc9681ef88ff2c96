package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/netip"
	"slices"
	"unsafe"

	"github.com/Microsoft/hcsshim"
	"github.com/Microsoft/hcsshim/hcn"
	"golang.org/x/sys/windows"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/hns"
)

// Routing returns how an overlay reaches the other nodes.
func (Client) Routing(ctx context.Context, networkID string) (Routing, error) {
	n, err := hns.Call(ctx, "v2 network "+networkID, func() (*hcn.HostComputeNetwork, error) {
		return hcn.GetNetworkByID(networkID)
	})
	if err != nil {
		return Routing{}, err
	} else if hns.PlainID(n.Id) != networkID {
		return Routing{}, errors.New("its answer makes no sense: it is about another network")
	}
	return routingFromV2(*n), nil
}

func routingFromV2(from hcn.HostComputeNetwork) (r Routing) {
	for _, policy := range from.Policies {
		// hcn's own type for this cuts the VNI to 16 bits.
		var route struct {
			DestinationPrefix, ProviderAddress string
			IsolationID                        uint32
		}
		if policy.Type == hcn.RemoteSubnetRoute && json.Unmarshal(policy.Settings, &route) == nil {
			subnet, _ := netip.ParsePrefix(route.DestinationPrefix)
			r.Routes = append(r.Routes, Route{subnet.Masked(), hns.ParseAddr(route.ProviderAddress), route.IsolationID})
		}
	}
	for _, ipam := range from.Ipams {
		for _, subnet := range ipam.Subnets {
			for _, raw := range subnet.Policies {
				var policy struct {
					Type     hcn.SubnetPolicyType
					Settings hcn.VsidPolicySetting
				}
				if json.Unmarshal(raw, &policy) == nil && policy.Type == hcn.VSID {
					r.VNI = cmp.Or(r.VNI, policy.Settings.IsolationId)
				}
			}
		}
	}
	return r
}

// DNSStatus asks for the cached load balancer, and only then for the list, which has every port of every Service.
// v1 calls a load balancer a policy list.
func (c Client) DNSStatus(ctx context.Context, server netip.Addr) (DNSStatus, error) {
	key := "note dns " + server.String()
	id := c.Cache.VolatileText(key)
	if id != "" {
		b, err := hns.Call(ctx, "GET /policylists/"+id, func() (*hcsshim.PolicyList, error) {
			return hcsshim.GetPolicyListByID(id)
		})
		if answer.IsSilence(err) || err == nil && b != nil && servesDNS(*b, server) {
			return DNSStatus{IsServed: err == nil}, err
		}
	}
	all, err := hns.Call(ctx, "GET /policylists/", hcsshim.HNSListPolicyListRequest)
	for _, b := range all {
		if servesDNS(b, server) {
			_ = c.Cache.SetVolatileText(key, hns.PlainID(b.ID)) // without it, the next question costs the list
			return DNSStatus{IsServed: true}, nil
		}
	}
	return DNSStatus{WasServed: id != "", NoLoadBalancers: len(all) == 0}, err
}

func servesDNS(b hcsshim.PolicyList, server netip.Addr) bool {
	const udp, port = 17, 53
	return slices.ContainsFunc(b.Policies, func(raw json.RawMessage) bool {
		var p hcsshim.ELBPolicy
		return json.Unmarshal(raw, &p) == nil && p.Type == hcsshim.ExternalLoadBalancer && p.Protocol == udp &&
			p.ExternalPort == port && slices.Contains(p.VIPs, server.String())
	})
}

var hnsCall = windows.NewLazySystemDLL("vmcompute.dll").NewProc("HNSCall")

// Raw returns v1's answer to a GET as it came, with the fields that hcsshim drops. It is only
// for people to read in a saved node. Nothing is judged from it.
func (Client) Raw(ctx context.Context, path string) ([]byte, error) {
	return hns.Call(ctx, "raw GET "+path, func() ([]byte, error) {
		if err := hnsCall.Find(); err != nil {
			return nil, err
		}
		var text *uint16
		result, _, _ := hnsCall.Call(uintptr(unsafe.Pointer(windows.StringToUTF16Ptr("GET"))),
			uintptr(unsafe.Pointer(windows.StringToUTF16Ptr(path))),
			uintptr(unsafe.Pointer(windows.StringToUTF16Ptr(""))), uintptr(unsafe.Pointer(&text)))
		if int32(result) < 0 {
			return nil, windows.Errno(uint32(result))
		}
		defer windows.CoTaskMemFree(unsafe.Pointer(text))
		return []byte(windows.UTF16PtrToString(text)), nil
	})
}

package contract

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/Microsoft/hcsshim"
	"github.com/Microsoft/hcsshim/hcn"
	pluginshns "github.com/containernetworking/plugins/pkg/hns"

	"github.com/hnsgate/hnsgate/internal/hns"
	"github.com/hnsgate/hnsgate/internal/hns/cluster"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

var (
	client        = hns.Local
	clusterClient = cluster.Client{Cache: noCache{}}
)

// noCache keeps the suite from writing to the registry.
type noCache struct{}

func (noCache) VolatileText(string) string           { return "" }
func (noCache) SetVolatileText(string, string) error { return nil }

const absentName = "hnsgate-contract-absent"

func isPodNetwork(n hnsready.Network) bool { return n.Is("") }

// allNetworks returns what v1 shows, followed by what v2 does.
func allNetworks() (all []hnsready.Network, err error) {
	inV1, errV1 := hcsshim.HNSListNetworkRequest("GET", "", "")
	for _, n := range inV1 {
		ip, _ := netip.ParseAddr(n.ManagementIP)
		all = append(all, hnsready.Network{ID: hns.PlainID(n.Id), Name: n.Name, Type: hnsready.Type(n.Type), ManagementIP: ip})
	}
	inV2, errV2 := hcn.ListNetworks()
	for _, n := range inV2 {
		all = append(all, hnsready.Network{ID: hns.PlainID(n.Id), Name: n.Name, Type: hnsready.Type(n.Type)})
	}
	return all, errors.Join(errV1, errV2)
}

// podNetwork returns the node's, or with -destructive one that is made for the trial.
func podNetwork(t *trial) hnsready.Network {
	if *destructive {
		addEndpoints(t, makeNetwork(t), 2)
	}
	networks, err := allNetworks()
	t.must(err)
	i := slices.IndexFunc(networks, func(n hnsready.Network) bool { return isPodNetwork(n) && n.Name != "External" })
	t.needs(i >= 0, "a pod network, or -destructive")
	return networks[i]
}

// endpoints goes by v2, so that what v1 leaves out shows.
func endpoints(t *trial, what string, fits func(hcn.HostComputeEndpoint) bool) []hcn.HostComputeEndpoint {
	all, err := hcn.ListEndpointsOfNetwork(podNetwork(t).ID)
	t.must(err)
	all = slices.DeleteFunc(all, func(e hcn.HostComputeEndpoint) bool { return !fits(e) })
	t.needs(len(all) > 0, what)
	return all
}

func isLocal(e hcn.HostComputeEndpoint) bool {
	return e.Flags&hcn.EndpointFlagsRemoteEndpoint == 0 && !strings.HasSuffix(e.Name, "_ep")
}

func TestBothAPIsListTheSameNetworks(test *testing.T) {
	t := assume(test, "Both APIs list the same networks")
	networks, err := allNetworks()
	t.must(err)
	t.needs(len(networks) > 0, "a network")
	seen := map[string]int{}
	for _, n := range networks {
		seen[n.ID]++
	}
	t.confirmedIf(slices.Min(slices.Collect(maps.Values(seen))) == 2, "of the 2 APIs, so many show each: %v", seen)
}

func TestTheNameOfAPodsEndpoint(test *testing.T) {
	t := assume(test, "A pod's endpoint is named as containernetworking/plugins does it")
	for _, pod := range endpoints(t, "a pod", isLocal) {
		sandbox, configName, _ := strings.Cut(pod.Name, "_")
		theirs := pluginshns.ConstructEndpointName(sandbox, pod.HostComputeNamespace, configName)
		t.confirmedIf(theirs == pod.Name && hns.PodEndpointName(sandbox, configName) == theirs, "such as %s", pod.Name)
	}
}

func TestTheManagementIP(test *testing.T) {
	t := assume(test, "One of the APIs shows a network's management IP")
	n := podNetwork(t)
	newer, err := hcn.GetNetworkByID(n.ID)
	t.must(err)
	inV2 := slices.ContainsFunc(newer.Policies, func(p hcn.NetworkPolicy) bool { return p.Type == hcn.ProviderAddress })
	t.confirmedIf(n.ManagementIP.IsValid() || inV2, "of an %s, v1: %t, v2: %t", n.Type, n.ManagementIP.IsValid(), inV2)
}

func TestTheHostsEndpoint(test *testing.T) {
	t := assume(test, "One of the APIs shows Calico_ep, or the like")
	n := podNetwork(t)
	t.needs(*destructive || n.Name == "Calico" || n.Is(hnsready.L2Bridge), "Calico, an L2Bridge or -destructive")
	ids, errV2 := client.EndpointsNamed(t.ctx(), n.Name+"_ep")
	listed, errV1 := client.ListEndpoints(t.ctx())
	inV1 := slices.ContainsFunc(listed, func(e hns.Endpoint) bool { return e.Name == n.Name+"_ep" })
	t.confirmedIf(inV1 || len(ids) > 0, "v1's list: %t (%v), v2 by name: %t (%v)", inV1, errV1, len(ids) > 0, errV2)
}

func TestAPodsEndpoint(test *testing.T) {
	t := assume(test, "v1 shows a pod's endpoint in its list and by ID, and v2 finds it, and only it, by name")
	pods := endpoints(t, "a pod", isLocal)
	listed, err := client.ListEndpoints(t.ctx())
	t.must(err)
	for _, pod := range pods {
		id := strings.ToLower(pod.Id)
		_, errByID := client.Endpoint(t.ctx(), id)
		named, errByName := client.EndpointsNamed(t.ctx(), pod.Name)
		isListed := slices.ContainsFunc(listed, func(e hns.Endpoint) bool { return e.ID == id })
		t.confirmedIf(isListed && errByID == nil && len(named) == 1 && named[0].ID == id,
			"of %d, %s: listed %t, error by ID %v, %d by name (%v)", len(pods), pod.Name, isListed, errByID, len(named), errByName)
	}
}

func TestWhatIsAbsent(test *testing.T) {
	t := assume(test, "For an endpoint that is not there v2's filter returns nothing, and v1 gives an error")
	_, errV2 := hcn.GetEndpointByName(absentName) // the client would hide an ignored filter
	_, errV1 := client.Endpoint(t.ctx(), "0badc0de-0000-4000-8000-000000000000")
	t.confirmedIf(hcn.IsNotFoundError(errV2) && errV1 != nil, "v2: %v, v1: %v", errV2, errV1)
}

func TestWhatAFilterCosts(test *testing.T) {
	t := assume(test, "As endpoints grow, a filter by name costs far less than the list")
	t.needs(!isWine, "a real HNS")
	var seen []string
	measure := func() (count int, ratio float64) {
		const rounds = 10
		var list, filter time.Duration
		for range rounds {
			began := time.Now()
			listed, errList := client.ListEndpoints(t.ctx())
			between := time.Now()
			_, errFilter := client.EndpointsNamed(t.ctx(), absentName)
			t.must(cmp.Or(errList, errFilter))
			count, list, filter = len(listed), list+between.Sub(began), filter+time.Since(between)
		}
		seen = append(seen, fmt.Sprintf("at %d, list %s and filter %s", count, list/rounds, filter/rounds))
		return count, float64(filter) / float64(list)
	}
	count, ratio := measure()
	if *destructive {
		addEndpoints(t, makeNetwork(t), 500)
		count, ratio = measure()
	}
	t.needs(count >= 200, "200 endpoints, or -destructive")
	t.confirmedIf(ratio < 0.5, "%s", strings.Join(seen, "; "))
}

func TestEndpointStates(test *testing.T) {
	t := assume(test, "A running pod's endpoint has state 2 or 3")
	podNetwork(t)
	listed, err := client.ListEndpoints(t.ctx())
	t.must(err)
	states := map[int]int{}
	for _, e := range listed {
		if e.Namespace != "" {
			states[e.State]++
		}
	}
	t.needs(len(states) > 0, "a running pod")
	t.confirmedIf(!slices.ContainsFunc(slices.Collect(maps.Keys(states)), func(s int) bool { return s != 2 && s != 3 }), "pods by state: %v", states)
}

func TestLoadBalancers(test *testing.T) {
	t := assume(test, "v1 lists every load balancer, and shows the one for DNS by its ID")
	inV2, err := hcn.ListLoadBalancers()
	t.must(err)
	listed, err := hcsshim.HNSListPolicyListRequest()
	t.must(err)

	t.needs(len(listed)+len(inV2) > 0, "kube-proxy")
	t.confirmedIf(len(listed) >= len(inV2), "v1 has %d, and v2 %d", len(listed), len(inV2))
	for _, list := range listed {
		for _, raw := range list.Policies {
			var p hcsshim.ELBPolicy
			if json.Unmarshal(raw, &p) == nil && p.ExternalPort == 53 && p.Protocol == 17 && len(p.VIPs) > 0 {
				server, _ := netip.ParseAddr(p.VIPs[0])
				status, err := clusterClient.DNSStatus(t.ctx(), server)
				served := status.IsServed
				one, errByID := hcsshim.GetPolicyListByID(list.ID)
				t.confirmedIf(served && errByID == nil && len(one.Policies) > 0, "of %d, %s is served: %t (%v, %v)", len(listed), server, served, err, errByID)
				return
			}
		}
	}
	t.confirmedIf(false, "none of %d is for UDP port 53", len(listed))
}

func TestRoutes(test *testing.T) {
	t := assume(test, "v2 shows an overlay's routes, each with its node and VNI")
	routing, err := clusterClient.Routing(t.ctx(), podNetwork(t).ID)
	t.must(err)
	t.needs(len(routing.Routes) > 0, "an overlay with a peer")
	r := routing.Routes[0]
	t.confirmedIf(r.Subnet.IsValid() && r.Node.IsValid() && r.VNI != 0, "%d routes, and the network has VNI %d", len(routing.Routes), routing.VNI)
}

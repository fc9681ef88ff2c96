package node

import (
	"encoding/base64"
	"fmt"
	"strings"

	"github.com/hnsgate/hnsgate/test/hnssim"
)

// AddPods makes pods as libcni records them, with their endpoints, and remote endpoints up to the total.
func (s Site) AddPods(networkID string, pods, endpoints int) {
	config := base64.StdEncoding.EncodeToString([]byte(s.Unwrapped()))
	for i := range endpoints {
		e := hnssim.Endpoint{Name: fmt.Sprintf("sandbox%d_%s", i, s.Network), NetworkID: networkID, IP: fmt.Sprintf("10.42.%d.%d", 2+i/250, 2+i%250), Remote: i >= pods}
		if s.HNS.PutEndpoint(e); !e.Remote {
			s.Write(fmt.Sprintf(`C:\var\lib\cni\results\%s-sandbox%d-eth0`, s.Network, i), fmt.Sprintf(
				`{"kind":"cniCacheV1","containerId":"sandbox%d","config":%q,"ifName":"eth0","cniArgs":[["K8S_POD_NAMESPACE","default"],["K8S_POD_NAME","pod%[1]d"]],`+
					`"result":{"ips":[{"address":"%[3]s/24"}]}}`, i, config, e.IP))
		}
	}
}

// ClusterJSON is what kubectl prints for a flannel cluster of this node, win-1, and the peers that a network's remote routes are for.
func ClusterJSON(peers int) string {
	item := func(name, subnet, address string) string {
		return fmt.Sprintf(`{"kind": "Node", "metadata": {"name": %q, "annotations": {"flannel.alpha.coreos.com/public-ip": %[3]q,
			"flannel.alpha.coreos.com/backend-data": "{\"VNI\":4096}"}}, "spec": {"podCIDR": %[2]q},
			"status": {"addresses": [{"type": "InternalIP", "address": %[3]q}]}}`, name, subnet, address)
	}
	items := []string{item("win-1", Subnet, IP)}
	for i := range peers {
		subnet, address := hnssim.Peer(i)
		items = append(items, item(fmt.Sprint("peer", i), subnet, address))
	}
	return `{"kind": "List", "items": [` + strings.Join(items, ",") + `]}`
}

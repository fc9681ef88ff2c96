package node

import (
	"encoding/base64"
	"fmt"
	"strings"

	"github.com/hnsgate/hnsgate/test/hnssim"
)

// DNS is the address of the cluster's DNS Service.
const DNS = "10.43.0.10"

// AddPods makes pods as libcni records them, with their endpoints, and remote endpoints up to the total.
// The pods use the cluster's DNS, which gets its load balancer.
func (s Site) AddPods(networkID string, pods, endpoints int) {
	s.HNS.AddLoadBalancer(hnssim.LoadBalancer{VIP: DNS, Protocol: 17, Port: 53})
	for i := range endpoints {
		ip := fmt.Sprintf("10.42.%d.%d", 3+i/250, 2+i%250)
		if i < pods {
			s.AddPod(networkID, fmt.Sprint("pod", i), fmt.Sprint("sandbox", i), ip)
		} else {
			s.HNS.PutEndpoint(hnssim.Endpoint{Name: "Ethernet", NetworkID: networkID, IP: ip, Remote: true})
		}
	}
}

// AddPod makes one pod's endpoint, and then libcni's record of it.
func (s Site) AddPod(networkID, pod, sandbox, ip string) {
	s.HNS.PutEndpoint(hnssim.Endpoint{Name: sandbox + "_" + s.Network, NetworkID: networkID, IP: ip})
	s.Write(s.RecordPath(sandbox), fmt.Sprintf(
		`{"kind":"cniCacheV1","containerId":%q,"config":%q,"ifName":"eth0","networkName":%q,`+
			`"cniArgs":[["K8S_POD_NAMESPACE","default"],["K8S_POD_NAME",%q]],"result":{"ips":[{"address":"%s/24"}]},`+
			`"capabilityArgs":{"dns":{"Servers":[%q],"Searches":["default.svc.cluster.local","svc.cluster.local","cluster.local"]}}}`,
		sandbox, base64.StdEncoding.EncodeToString([]byte(s.Unwrapped())), s.Network, pod, ip, DNS))
}

// RecordPath is where libcni records a sandbox.
func (s Site) RecordPath(sandbox string) string {
	return `C:\var\lib\cni\results\` + s.Network + "-" + sandbox + "-eth0"
}

// Cluster is the size of the cluster around a node.
type Cluster struct{ Pods, RemoteEndpoints, Routes, LoadBalancers int }

// BringUpIn is BringUp in such a cluster, and returns the network's ID.
func (s Site) BringUpIn(c Cluster) string {
	id := s.addNetwork(IP, c.Routes)
	s.WriteFile()
	s.AddPods(id, c.Pods, c.Pods+c.RemoteEndpoints)
	for i := range c.LoadBalancers {
		s.HNS.AddLoadBalancer(hnssim.LoadBalancer{VIP: fmt.Sprintf("10.43.%d.%d", 1+i/256, i%256), Protocol: 6, Port: 443})
	}
	return id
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

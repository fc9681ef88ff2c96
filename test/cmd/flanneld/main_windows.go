// Command flanneld is flanneld's start-up: flannel's own VXLAN backend and its
// own writer of subnet.env, with a fixed lease in place of Kubernetes.
package main

import (
	"context"
	"log"
	"net"
	"os"
	"sync"

	"github.com/flannel-io/flannel/pkg/backend"
	"github.com/flannel-io/flannel/pkg/backend/vxlan"
	"github.com/flannel-io/flannel/pkg/ip"
	"github.com/flannel-io/flannel/pkg/lease"
	"github.com/flannel-io/flannel/pkg/subnet"
)

type fixedLease struct{ subnet.Manager }

func (fixedLease) AcquireLease(_ context.Context, attrs *lease.LeaseAttrs) (*lease.Lease, error) {
	return &lease.Lease{EnableIPv4: true, Subnet: ip.IP4Net{IP: ip.MustParseIP4("10.42.2.0"), PrefixLen: 24}, Attrs: *attrs}, nil
}

func main() {
	if err := run(net.ParseIP(os.Args[1])); err != nil {
		log.Fatal(err)
	}
}

func run(nodeIP net.IP) error {
	iface, err := ip.GetInterfaceByIP(nodeIP)
	if err != nil {
		return err
	}
	be, err := vxlan.New(fixedLease{}, &backend.ExternalInterface{Iface: iface, IfaceAddr: nodeIP, ExtAddr: nodeIP})
	if err != nil {
		return err
	}
	config := &subnet.Config{EnableIPv4: true, Network: ip.IP4Net{IP: ip.MustParseIP4("10.42.0.0"), PrefixLen: 16}}
	network, err := be.RegisterNetwork(context.Background(), new(sync.WaitGroup), config)
	if err != nil {
		return err
	}
	return subnet.WriteSubnetFile("/run/flannel/subnet.env", config, true, network.Lease().Subnet, ip.IP6Net{}, 1450)
}

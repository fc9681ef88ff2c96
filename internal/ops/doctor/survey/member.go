package survey

import (
	"encoding/json"
	"net/netip"
	"strings"

	"github.com/hnsgate/hnsgate/internal/netconf"
)

// nodeJSON is the little that doctor reads of a Kubernetes Node.
type nodeJSON struct {
	Kind     string
	Metadata struct {
		Name              string
		DeletionTimestamp string
		Finalizers        []string
		Annotations       map[string]string
	}
	Spec struct {
		PodCIDR  string
		PodCIDRs []string
	}
	Status struct {
		Addresses []struct{ Type, Address string }
	}
}

// Member is what is kept of one of the cluster's Nodes. Its size is bounded.
type Member struct {
	kind                        string
	Name, DeletedAt, Finalizers string

	Claims []Claim
	// PodCIDR is the Node's range for IPv4.
	PodCIDR netip.Prefix
	// FlannelIP is where flannel's peers send this Node's traffic.
	FlannelIP netip.Addr
	VNI       uint32
}

// Claim is an address that a Node says is on its host.
type Claim struct {
	// What is InternalIP, or names an annotation.
	What string
	IP   netip.Addr
}

// InternalIP is the claim that kubelet makes.
const InternalIP = "InternalIP"

// The network agents set these annotations on a Node.
const (
	calicoAddress  = "projectcalico.org/IPv4Address"
	flannelAddress = "flannel.alpha.coreos.com/public-ip"
	flannelBackend = "flannel.alpha.coreos.com/backend-data"
)

// These limits bound the size of a Member.
const (
	maxInternalIPs = 16
	maxMemberText  = 256
)

func (j *nodeJSON) member() Member {
	return Member{
		kind:       memberText(j.Kind),
		Name:       memberText(j.Metadata.Name),
		DeletedAt:  memberText(j.Metadata.DeletionTimestamp),
		Finalizers: memberText(strings.Join(j.Metadata.Finalizers, ", ")),
		Claims:     j.claims(),
		PodCIDR:    j.podCIDR(),
		FlannelIP:  addressIn(j.Metadata.Annotations[flannelAddress]),
		VNI:        j.vni(),
	}
}

// memberText returns a copy of the start of s, so that a long original can be freed.
func memberText(s string) string { return strings.Clone(s[:min(len(s), maxMemberText)]) }

// addressIn returns the address of an IP or a CIDR, or the zero address for any other text.
func addressIn(text string) netip.Addr {
	prefix, err := netconf.ParseIP(text)
	if err != nil {
		return netip.Addr{}
	}
	return prefix.Addr()
}

// claims returns kubelet's claims, and then the network agents'.
func (j *nodeJSON) claims() []Claim {
	var claims []Claim
	add := func(what, address string) {
		if ip := addressIn(address); ip.IsValid() {
			claims = append(claims, Claim{What: what, IP: ip})
		}
	}
	for _, a := range j.Status.Addresses {
		if a.Type == InternalIP && len(claims) < maxInternalIPs {
			add(InternalIP, a.Address)
		}
	}
	annotations := j.Metadata.Annotations
	add("annotation "+calicoAddress, annotations[calicoAddress])
	// An address that is overwritten is meant to be outside a NAT, and so is not on the host.
	if annotations[flannelAddress+"-overwrite"] == "" {
		add("annotation "+flannelAddress, annotations[flannelAddress])
	}
	return claims
}

// podCIDR returns the Node's first range for IPv4, or zero.
func (j *nodeJSON) podCIDR() netip.Prefix {
	for _, cidr := range append(j.Spec.PodCIDRs, j.Spec.PodCIDR) {
		if prefix, err := netip.ParsePrefix(cidr); err == nil && prefix.Addr().Is4() {
			return prefix.Masked()
		}
	}
	return netip.Prefix{}
}

// vni returns the VNI of flannel's VXLAN backend, or 0.
func (j *nodeJSON) vni() uint32 {
	var backend struct{ VNI uint32 }
	if err := json.Unmarshal([]byte(j.Metadata.Annotations[flannelBackend]), &backend); err != nil {
		return 0
	}
	return backend.VNI
}

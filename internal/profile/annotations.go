package profile

import "encoding/json"

const (
	calicoAddress      = "projectcalico.org/IPv4Address"
	flannelAddress     = "flannel.alpha.coreos.com/public-ip"
	flannelOverwritten = "flannel.alpha.coreos.com/public-ip-overwrite"
	flannelBackend     = "flannel.alpha.coreos.com/backend-data"
)

// AddressAnnotations returns the keys of a Node's annotations that name an address of its host.
func AddressAnnotations(annotations map[string]string) []string {
	if annotations[flannelOverwritten] != "" { // that address is meant to be outside a NAT
		return []string{calicoAddress}
	}
	return []string{calicoAddress, flannelAddress}
}

// FlannelPeer returns where flannel's peers send a Node's traffic, and its VNI. They are zero if it has none.
func FlannelPeer(annotations map[string]string) (address string, vni uint32) {
	var backend struct{ VNI uint32 }
	_ = json.Unmarshal([]byte(annotations[flannelBackend]), &backend) // only VXLAN has one
	return annotations[flannelAddress], backend.VNI
}

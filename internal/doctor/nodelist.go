package doctor

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/netip"

	"github.com/hnsgate/hnsgate/internal/netconf"
	"github.com/hnsgate/hnsgate/pkg/textfile"
)

// node is the little that doctor needs of a Kubernetes Node.
type node struct {
	Kind     string
	Metadata struct {
		Name              string
		DeletionTimestamp string
		Finalizers        []string
		Annotations       struct {
			Calico    string `json:"projectcalico.org/IPv4Address"`
			Flannel   string `json:"flannel.alpha.coreos.com/public-ip"`
			Overwrite string `json:"flannel.alpha.coreos.com/public-ip-overwrite"`
		}
	}
	Spec struct {
		PodCIDR  string
		PodCIDRs []string
	}
	Status struct {
		Addresses []struct{ Type, Address string }
	}
}

// claim is an address that a Node says is on its host.
type claim struct {
	what string
	ip   netip.Addr
}

func (n node) claims() (claims []claim) {
	add := func(what, address string) {
		if prefix, err := netconf.ParseIP(address); err == nil {
			claims = append(claims, claim{what, prefix.Addr()})
		}
	}
	for _, a := range n.Status.Addresses {
		if a.Type == "InternalIP" {
			add("InternalIP", a.Address)
		}
	}
	annotations := n.Metadata.Annotations
	add("annotation projectcalico.org/IPv4Address", annotations.Calico)
	if annotations.Overwrite == "" { // an overwritten address is meant to be outside a NAT
		add("annotation flannel.alpha.coreos.com/public-ip", annotations.Flannel)
	}
	return claims
}

// readNodes reads a list of Nodes, or a single one. It decodes one item at a
// time: the list of a large cluster is over 100 MB.
func readNodes(r io.Reader) ([]node, error) {
	dec := json.NewDecoder(textfile.NewReader(r))
	var nodes []node
	var top node
	err := within(dec, '{', func() error {
		key, err := dec.Token()
		if err != nil {
			return err
		}
		switch key {
		case "items":
			return within(dec, '[', func() error {
				nodes = append(nodes, node{})
				return dec.Decode(&nodes[len(nodes)-1])
			})
		case "kind":
			return dec.Decode(&top.Kind)
		case "metadata":
			return dec.Decode(&top.Metadata)
		case "spec":
			return dec.Decode(&top.Spec)
		case "status":
			return dec.Decode(&top.Status)
		}
		return dec.Decode(new(json.RawMessage))
	})
	if top.Metadata.Name != "" {
		nodes = append(nodes, top)
	}
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		err = errors.New("it is empty or cut off")
	case err != nil:
	case len(nodes) == 0:
		err = errors.New("it has no nodes")
	case nodes[0].Kind != "" && nodes[0].Kind != "Node":
		err = fmt.Errorf("it lists objects of kind %.40s", nodes[0].Kind)
	}
	if err != nil {
		return nil, fmt.Errorf("not the output of kubectl get nodes -o json: %w", err)
	}
	return nodes, nil
}

// within calls each until the object or list that comes next is used up.
func within(dec *json.Decoder, open json.Delim, each func() error) error {
	token, err := dec.Token()
	if err == nil && token != open {
		err = fmt.Errorf("found %.40v where %v should be", token, open)
	}
	for err == nil && dec.More() {
		err = each()
	}
	if err == nil {
		_, err = dec.Token()
	}
	return err
}

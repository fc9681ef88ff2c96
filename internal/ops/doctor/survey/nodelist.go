package survey

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"slices"
	"strings"

	"github.com/hnsgate/hnsgate/internal/netconf"
	"github.com/hnsgate/hnsgate/internal/sys/textfile"
)

// The limits of a list. Kubernetes supports 5,000 Nodes, and a real one takes about 30 KiB.
const (
	MaxNodes    = 50_000
	maxNodeSize = 2 << 20
	maxClaims   = 16
)

var (
	errNodeTooLarge = fmt.Errorf("one of its items is over the limit of %d MiB", maxNodeSize>>20)
	errTooManyNodes = fmt.Errorf("it lists over the limit of %d items", MaxNodes)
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

// Member is what is kept of it, in a bounded size.
type Member struct {
	kind                        string
	Name, DeletedAt, Finalizers string

	Claims    []Claim
	PodCIDR   netip.Prefix // of IPv4
	FlannelIP netip.Addr   // where flannel's peers send to
	VNI       uint32
}

// Claim is an address that a Node says is on its host.
type Claim struct {
	What string
	IP   netip.Addr
}

// InternalIP is the claim that kubelet makes.
const InternalIP = "InternalIP"

func (j *nodeJSON) member() Member {
	short := func(s string) string { return strings.Clone(s[:min(len(s), 256)]) }
	ip := func(address string) netip.Addr {
		prefix, _ := netconf.ParseIP(address) // what is no address claims nothing
		return prefix.Addr()
	}
	meta := j.Metadata
	n := Member{
		kind: short(j.Kind), Name: short(meta.Name),
		DeletedAt: short(meta.DeletionTimestamp), Finalizers: short(strings.Join(meta.Finalizers, ", ")),
	}
	add := func(what, address string) {
		if address != "" && ip(address).IsValid() {
			n.Claims = append(n.Claims, Claim{what, ip(address)})
		}
	}
	for _, a := range j.Status.Addresses {
		if a.Type == InternalIP && len(n.Claims) < maxClaims {
			add(InternalIP, a.Address)
		}
	}
	const calicoAddress, flannelAddress = "projectcalico.org/IPv4Address", "flannel.alpha.coreos.com/public-ip"
	add("annotation "+calicoAddress, meta.Annotations[calicoAddress])
	if meta.Annotations[flannelAddress+"-overwrite"] == "" { // otherwise it is meant to be outside a NAT
		add("annotation "+flannelAddress, meta.Annotations[flannelAddress])
	}
	for _, cidr := range append(j.Spec.PodCIDRs, j.Spec.PodCIDR) {
		if prefix, err := netip.ParsePrefix(cidr); err == nil && prefix.Addr().Is4() && !n.PodCIDR.IsValid() {
			n.PodCIDR = prefix.Masked()
		}
	}
	var backend struct{ VNI uint32 } // only VXLAN has one
	_ = json.Unmarshal([]byte(meta.Annotations["flannel.alpha.coreos.com/backend-data"]), &backend)
	n.FlannelIP, n.VNI = ip(meta.Annotations[flannelAddress]), backend.VNI
	return n
}

// itemReader fails once it has read maxNodeSize since the last call of nextItem.
type itemReader struct {
	io.Reader
	read int
}

func (r *itemReader) nextItem() { r.read = 0 }

func (r *itemReader) Read(p []byte) (int, error) {
	if r.read > maxNodeSize {
		return 0, errNodeTooLarge
	}
	n, err := r.Reader.Read(p[:min(len(p), 64<<10)])
	r.read += n
	return n, err
}

// ReadMembers reads lists of Nodes and single ones, one after the other, as >> and jq
// leave them. Of a Node that comes twice the last counts.
func ReadMembers(r io.Reader) ([]Member, error) {
	limited := &itemReader{Reader: textfile.NewReader(r)}
	dec := json.NewDecoder(limited)
	nodes, err := readDocument(dec, limited, nil)
	for err == nil && dec.More() {
		nodes, err = readDocument(dec, limited, nodes)
	}
	if err == nil {
		if _, end := dec.Token(); !errors.Is(end, io.EOF) {
			err = end
		}
	}
	notANode := slices.IndexFunc(nodes, func(n Member) bool { return n.kind != "" && n.kind != "Node" })
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		err = errors.New("it is empty or cut off")
	case err != nil:
	case len(nodes) == 0:
		err = errors.New("it has no nodes")
	case notANode >= 0:
		err = fmt.Errorf("it lists objects of kind %.40s", nodes[notANode].kind)
	}
	if err != nil {
		return nil, fmt.Errorf("not the output of kubectl get nodes -o json: %w", err)
	}
	return lastOfEachName(nodes), nil
}

func lastOfEachName(nodes []Member) (unique []Member) {
	last := map[string]int{}
	for i, n := range nodes {
		last[n.Name] = i
	}
	for i, n := range nodes {
		if last[n.Name] == i {
			unique = append(unique, n)
		}
	}
	return unique
}

// readDocument appends to nodes. It decodes one item at a time: the list of a large cluster is over 100 MB.
func readDocument(dec *json.Decoder, limited *itemReader, nodes []Member) ([]Member, error) {
	if len(nodes) >= MaxNodes {
		return nil, errTooManyNodes
	}
	var top nodeJSON
	err := inside(dec, '{', func() error {
		key, err := dec.Token()
		if err != nil {
			return err
		}
		switch key {
		case "items":
			return inside(dec, '[', func() error {
				limited.nextItem()
				if len(nodes) == MaxNodes {
					return errTooManyNodes
				}
				var item nodeJSON
				err := dec.Decode(&item)
				nodes = append(nodes, item.member())
				return err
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
		limited.nextItem()
		nodes = append(nodes, top.member())
	}
	return nodes, err
}

// inside calls each until the object or list that comes next is used up.
func inside(dec *json.Decoder, open json.Delim, each func() error) error {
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

// Package pods finds the running pods that are cut off: the runtime has attached
// them, and their endpoint is gone. It needs no installed hnsgate.
package pods

import (
	"context"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strings"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/host"
)

// Pod is one attachment of a sandbox.
type Pod struct {
	Namespace string     `json:"namespace"`
	Name      string     `json:"name"`
	Sandbox   string     `json:"sandbox"`
	Address   netip.Addr `json:"address"`
	Reason    string     `json:"reason"`

	record    string
	netns     string
	hostLinks []string
}

// FullName is namespace/name, or the sandbox if the runtime gave no name.
func (p Pod) FullName() string {
	if p.Name == "" {
		return "sandbox " + p.Sandbox
	}
	return p.Namespace + "/" + p.Name
}

func (p Pod) String() string {
	if !p.Address.IsValid() {
		return p.FullName() + ": " + p.Reason
	}
	return fmt.Sprintf("%s (%s): %s", p.FullName(), p.Address, p.Reason)
}

// IsAttached reports whether the runtime still has its record of the pod.
func (p Pod) IsAttached() bool {
	_, err := os.Stat(p.record)
	return err == nil
}

// Census is one look at the pods.
type Census struct {
	Attached int
	// CutOff includes a pod in the middle of DEL, whose endpoint goes before its record.
	CutOff []Pod
	// Shadowed are those whose address a remote endpoint holds too.
	Shadowed []Pod
}

// Count looks at all pods, in two calls to HNS however many there are.
func Count(ctx context.Context, m host.Machine) (Census, error) {
	// The records are read first. One is written after its endpoint is made, so a pod in the middle of ADD is not seen.
	pods, err := answer.Bounded(ctx, func() ([]Pod, error) { return attached(m) })
	if err != nil || len(pods) == 0 {
		return Census{}, err
	}
	if m.HasHNS() {
		return byEndpoints(ctx, m, pods)
	}
	return byLinks(ctx, m, pods)
}

// byEndpoints goes by the sandbox or its namespace, never by the address: a new
// network hands a lost pod's address to another pod.
func byEndpoints(ctx context.Context, m host.Machine, pods []Pod) (Census, error) {
	endpoints, err := m.ListEndpoints(ctx)
	if err != nil {
		return Census{}, err
	}
	networks, err := m.ListNetworks(ctx)
	if err != nil {
		return Census{}, err
	}
	exists := map[string]bool{}
	for _, n := range networks {
		exists[n.ID] = true
	}
	working := map[string]bool{} // by sandbox and by namespace; false if its network is gone
	local, remote := map[netip.Addr]bool{}, map[netip.Addr]bool{}
	for _, e := range endpoints {
		if e.Remote {
			remote[e.IP] = true
			continue
		}
		local[e.IP] = true
		for _, owner := range []string{e.Name[:max(strings.IndexByte(e.Name, '_'), 0)], e.Name[:max(strings.LastIndexByte(e.Name, '_'), 0)], e.Namespace} {
			if owner != "" {
				working[owner] = working[owner] || exists[e.NetworkID] || e.NetworkID == ""
			}
		}
	}

	c := Census{Attached: len(pods)}
	for _, p := range pods {
		bySandbox, named := working[p.Sandbox]
		byNamespace, placed := working[p.netns]
		switch {
		case bySandbox || byNamespace:
			if p.Address.IsValid() && remote[p.Address] {
				p.Reason = "a remote endpoint holds its address too"
				c.Shadowed = append(c.Shadowed, p)
			}
			continue
		case named || placed:
			p.Reason = "the network of its HNS endpoint is gone"
		case p.Address.IsValid() && local[p.Address]:
			p.Reason = "its HNS endpoint is gone, and another pod has its address"
		default:
			p.Reason = "its HNS endpoint is gone"
		}
		c.CutOff = append(c.CutOff, p)
	}
	return c, nil
}

func byLinks(ctx context.Context, m host.Machine, pods []Pod) (Census, error) {
	links, err := m.Adapters(ctx)
	if err != nil {
		return Census{}, err
	}
	exists := map[string]bool{}
	for _, link := range links {
		exists[link.Name] = true
	}
	c := Census{Attached: len(pods)}
	for _, p := range pods {
		if i := slices.IndexFunc(p.hostLinks, func(name string) bool { return !exists[name] }); i >= 0 {
			p.Reason = "its link " + p.hostLinks[i] + " is gone"
			c.CutOff = append(c.CutOff, p)
		}
	}
	return c, nil
}

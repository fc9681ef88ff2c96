package hns

import (
	"context"
	"errors"
	"net/netip"
	"slices"
	"time"

	"github.com/hnsgate/hnsgate/internal/answer"
)

// balancerDocument is of v1, which calls a load balancer a policy list.
type balancerDocument struct {
	ID       string
	Policies []struct {
		Type         string
		VIPs         []string
		Protocol     int
		ExternalPort int
	}
}

func (d balancerDocument) servesDNS(server netip.Addr) bool {
	const udp, port = 17, 53
	for _, p := range d.Policies {
		isServer := func(vip string) bool {
			ip, _ := netip.ParseAddr(vip)
			return ip == server
		}
		if p.Type == "ELB" && p.Protocol == udp && p.ExternalPort == port && slices.ContainsFunc(p.VIPs, isServer) {
			return true
		}
	}
	return false
}

// ServesDNS reports whether a load balancer takes the queries to this server. It asks for the one
// that was noted, and only then for the list, which has every port of every Service.
func (c Client) ServesDNS(ctx context.Context, server netip.Addr) (bool, error) {
	note := c.noteOn("dns "+server.String(), "")
	if note.ID != "" {
		d, err := get[balancerDocument](ctx, c, "/policylists/"+note.ID)
		if answer.IsSilence(err) || err == nil && d.servesDNS(server) {
			return err == nil, err
		}
	}
	if note.isKnownAbsent() {
		return false, nil
	}
	began := time.Now()
	documents, err := get[[]balancerDocument](ctx, c, "/policylists/")
	if err != nil {
		return false, err
	}
	listed := map[string]bool{}
	for _, d := range documents {
		if d.servesDNS(server) {
			note.found(PlainID(d.ID))
			return true, nil
		}
		listed[PlainID(d.ID)] = true
	}
	ids, err := c.enumerate(ctx, "LoadBalancer", "")
	if err != nil {
		return false, err
	}
	if slices.ContainsFunc(ids, func(id string) bool { return !listed[id] }) {
		return false, errors.New("v2 has load balancers that v1 does not list")
	}
	note.absent(time.Since(began))
	return false, nil
}

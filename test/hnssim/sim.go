// Package hnssim simulates the Host Networking Service: enough of its v2 and v1
// APIs for hcsshim, the Windows CNI plugins and flannel's VXLAN backend. Like
// those plugins it checks little, and it keeps a record of what was done to it.
package hnssim

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
)

// Network is an HNS network.
type Network struct {
	ID, Name, Type string
	Subnet         string
	ManagementIP   string
	Persistent     bool // it survives a reboot
	RemoteRoutes   int  // one for each other node
	V1Only         bool // only the v1 API shows the management IP
	V2Only         bool // only the v2 API shows the network
	VNI            int  // of the network and its routes

	policies []json.RawMessage
}

// Endpoint is an HNS endpoint.
type Endpoint struct {
	ID, Name, NetworkID string
	Settings            json.RawMessage // as it was created
	IP, Namespace       string
	Remote              bool
	State               int    // in v1; 0 stands for 3, that of a healthy pod
	OnlyIn              string // "v1" or "v2", if the other API does not list it
}

// LoadBalancer is one port of a Service.
type LoadBalancer struct {
	ID, VIP        string
	Protocol, Port int
}

// Attachment is the record of an endpoint being created.
type Attachment struct {
	Endpoint string
	Network  Network // as it was then
	At       time.Time
}

// Sim is one node's HNS. The zero value is a running service with no networks.
type Sim struct {
	mu          sync.Mutex
	ids         int
	networks    []Network
	endpoints   []Endpoint
	balancers   []LoadBalancer
	attachments []Attachment
	deleted     map[string]bool
	calls       []Call
	fault       Fault
	charged     bool

	serial sync.Mutex
}

func (s *Sim) newID() string {
	s.ids++
	return fmt.Sprintf("abcdef00-0000-4000-8000-%012x", s.ids)
}

// AddNetwork adds n and returns its ID.
func (s *Sim) AddNetwork(n Network) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.addNetwork(n)
}

func (s *Sim) addNetwork(n Network) string {
	n.ID = s.newID()
	s.networks = append(s.networks, n)
	return n.ID
}

// SetManagementIP binds the network with this ID.
func (s *Sim) SetManagementIP(id, ip string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if n := s.network(id); n != nil {
		n.ManagementIP = ip
	}
}

// AddEndpoint adds an endpoint to the network with this ID.
func (s *Sim) AddEndpoint(networkID, name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.addEndpoint(Endpoint{Name: name, NetworkID: networkID, Settings: json.RawMessage("{}")})
}

// PutEndpoint adds e as it is, except its ID.
func (s *Sim) PutEndpoint(e Endpoint) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.addEndpoint(e)
}

// DeleteEndpoints deletes the endpoints whose names start with prefix.
func (s *Sim) DeleteEndpoints(prefix string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.endpoints = slices.DeleteFunc(s.endpoints, func(e Endpoint) bool { return strings.HasPrefix(e.Name, prefix) })
}

func (s *Sim) addEndpoint(e Endpoint) string {
	e.ID = s.newID()
	s.endpoints = append(s.endpoints, e)
	if n := s.network(e.NetworkID); n != nil && !e.Remote {
		s.attachments = append(s.attachments, Attachment{e.Name, *n, time.Now()})
	}
	return e.ID
}

// SetState changes that of the endpoints whose names start with prefix.
func (s *Sim) SetState(prefix string, state int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i, e := range s.endpoints {
		if strings.HasPrefix(e.Name, prefix) {
			s.endpoints[i].State = state
		}
	}
}

// AddLoadBalancer adds b as it is, except its ID.
func (s *Sim) AddLoadBalancer(b LoadBalancer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	b.ID = s.newID()
	s.balancers = append(s.balancers, b)
}

// DeleteLoadBalancers deletes those of one address.
func (s *Sim) DeleteLoadBalancers(vip string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.balancers = slices.DeleteFunc(s.balancers, func(b LoadBalancer) bool { return b.VIP == vip })
}

// DeleteNetworks deletes the networks that doomed picks, with their endpoints.
func (s *Sim) DeleteNetworks(doomed func(Network) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.deleteNetworks(doomed)
}

func (s *Sim) deleteNetworks(doomed func(Network) bool) {
	if s.deleted == nil {
		s.deleted = map[string]bool{}
	}
	for _, n := range s.networks {
		if doomed(n) {
			s.deleted[n.ID] = true
			s.endpoints = slices.DeleteFunc(s.endpoints, func(e Endpoint) bool { return e.NetworkID == n.ID })
		}
	}
	s.networks = slices.DeleteFunc(s.networks, doomed)
}

// All picks every network.
func All(Network) bool { return true }

// Reboot drops the networks that are not persistent.
func (s *Sim) Reboot() { s.DeleteNetworks(func(n Network) bool { return !n.Persistent }) }

// Networks returns the networks that exist.
func (s *Sim) Networks() []Network { return snapshot(s, &s.networks) }

// Endpoints returns the endpoints that exist.
func (s *Sim) Endpoints() []Endpoint { return snapshot(s, &s.endpoints) }

// Attachments returns every creation of an endpoint so far.
func (s *Sim) Attachments() []Attachment { return snapshot(s, &s.attachments) }

// Calls returns every call so far.
func (s *Sim) Calls() []Call { return snapshot(s, &s.calls) }

// CallsDuring sleeps for d, and returns the calls made meanwhile.
func (s *Sim) CallsDuring(d time.Duration) []Call {
	before := len(s.Calls())
	time.Sleep(d)
	return s.Calls()[before:]
}

// Deleted reports whether the network with this ID has been deleted.
func (s *Sim) Deleted(id string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.deleted[id]
}

func snapshot[E any](s *Sim, list *[]E) []E {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(*list)
}

func (s *Sim) network(id string) *Network {
	if i := slices.IndexFunc(s.networks, func(n Network) bool { return n.ID == id }); i >= 0 {
		return &s.networks[i]
	}
	return nil
}

func (s *Sim) endpoint(id string) *Endpoint {
	// IDs are handed out in order.
	i, found := slices.BinarySearchFunc(s.endpoints, strings.ToLower(id), func(e Endpoint, id string) int { return strings.Compare(e.ID, id) })
	if !found {
		return nil
	}
	return &s.endpoints[i]
}

// Copy returns a service that has the same networks and endpoints.
func (s *Sim) Copy() *Sim { return &Sim{networks: s.Networks(), endpoints: s.Endpoints()} }

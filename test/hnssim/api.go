package hnssim

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// HRESULTs of the real service.
const (
	NetworkNotFound  = 0x803b0001
	EndpointNotFound = 0x803b0002
	notImplemented   = 0x80004001
	invalidArgument  = 0x80070057
)

// Failure is an error with its record. The text is not English, as on many nodes.
func Failure(hresult uint32) Answer {
	return Answer{HResult: hresult, Text: fmt.Sprintf(`{"Success":false,"Error":"Ein Fehler ist aufgetreten.","ErrorCode":%d}`, hresult)}
}

func success[V any](value V) Answer {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return Answer{Text: string(text)}
}

func (s *Sim) answer(c Call) Answer {
	verb, kind, _ := strings.Cut(c.Op, " ")
	switch kind {
	case "Network":
		return s.networkCall(verb, c)
	case "Endpoint":
		return s.endpointCall(verb, c)
	case "LoadBalancer": // only the contract suite asks v2 about these, and only counts them
		if verb != "Enumerate" {
			return success(struct{ ID string }{})
		}
		ids := []string{}
		for _, b := range s.balancers {
			ids = append(ids, b.ID)
		}
		return success(ids)
	case "Namespace":
		return s.namespaceCall(verb, c)
	}
	return s.v1Call(c)
}

// filter is a query's Filter, which is JSON inside a string.
type filter struct {
	ID, Name       string
	VirtualNetwork string
}

func filterOf(query string) (f filter) {
	var q struct{ Filter string }
	_ = json.Unmarshal([]byte(query), &q)
	_ = json.Unmarshal([]byte(q.Filter), &f) // no filter matches all
	return f
}

// matches is loose about case, so that a caller who trusts the first hit shows.
func (f filter) matches(id, name string) bool {
	return (f.ID == "" || strings.EqualFold(f.ID, id)) && (f.Name == "" || strings.EqualFold(f.Name, name))
}

func (s *Sim) networkCall(verb string, c Call) Answer {
	n := s.network(c.ID)
	switch {
	case verb == "Enumerate":
		ids, f := []string{}, filterOf(c.Arg)
		for _, n := range s.networks {
			if f.matches(n.ID, n.Name) {
				ids = append(ids, n.ID)
			}
		}
		return success(ids)
	case verb == "Create":
		var doc networkV2
		if json.Unmarshal([]byte(c.Arg), &doc) != nil || len(doc.Ipams) == 0 || len(doc.Ipams[0].Subnets) == 0 {
			return Failure(invalidArgument)
		}
		return Answer{Text: s.addNetwork(Network{
			Name: doc.Name, Type: doc.Type, Subnet: doc.Ipams[0].Subnets[0].Prefix,
			ManagementIP: doc.providerAddress(), Persistent: doc.Flags&nonPersistent == 0, policies: doc.Policies,
		})}
	case n == nil:
		return Failure(NetworkNotFound)
	case verb == "Query":
		return success(n.v2())
	case verb == "Modify":
		var request struct{ Settings networkV2 }
		if json.Unmarshal([]byte(c.Arg), &request) != nil {
			return Failure(invalidArgument)
		}
		n.policies = slices.Concat(n.policies, request.Settings.Policies)
	case verb == "Delete":
		s.deleteNetworks(func(n Network) bool { return n.ID == c.ID })
	}
	return Answer{Text: c.ID}
}

func (s *Sim) endpointCall(verb string, c Call) Answer {
	e := s.endpoint(c.ID)
	switch {
	case verb == "Enumerate":
		ids, f := []string{}, filterOf(c.Arg)
		for _, e := range s.endpoints {
			isLeftOut := f.VirtualNetwork != "" && !strings.EqualFold(f.VirtualNetwork, e.NetworkID)
			if f.matches(e.ID, e.Name) && e.OnlyIn != "v1" && !isLeftOut {
				ids = append(ids, e.ID)
			}
		}
		return success(ids)
	case verb == "Create":
		var doc struct {
			Name             string
			Flags            int
			IPConfigurations []struct{ IPAddress string }
		}
		if json.Unmarshal([]byte(c.Arg), &doc) != nil {
			return Failure(invalidArgument)
		}
		if s.network(c.ID) == nil {
			return Failure(NetworkNotFound)
		}
		created := Endpoint{Name: doc.Name, NetworkID: c.ID, Remote: doc.Flags&1 != 0, Settings: json.RawMessage(c.Arg)}
		for _, ip := range doc.IPConfigurations {
			created.IP = ip.IPAddress
		}
		return Answer{Text: s.addEndpoint(created)}
	case e == nil:
		return Failure(EndpointNotFound)
	case verb == "Query":
		return success(e.v2())
	case verb == "Delete":
		s.endpoints = slices.DeleteFunc(s.endpoints, func(e Endpoint) bool { return e.ID == c.ID })
	}
	return Answer{Text: c.ID}
}

// namespaceCall takes every namespace to exist. On a real node containerd has made it.
func (s *Sim) namespaceCall(verb string, c Call) Answer {
	switch verb {
	case "Enumerate":
		if id := filterOf(c.Arg).ID; id != "" {
			return success([]string{id})
		}
		return success([]string{})
	case "Query":
		return success(struct{ ID string }{c.ID})
	case "Modify":
		var request struct {
			RequestType string
			Settings    struct{ EndpointID string }
		}
		_ = json.Unmarshal([]byte(c.Arg), &request) // junk names no endpoint
		e := s.endpoint(request.Settings.EndpointID)
		if e == nil {
			return Failure(EndpointNotFound)
		}
		e.Namespace = ""
		if request.RequestType == "Add" {
			e.Namespace = c.ID
		}
	}
	return Answer{Text: c.ID}
}

func (s *Sim) v1Call(c Call) Answer {
	var output Answer
	switch c.Op + " " + c.ID {
	case "GET /globals/version":
		output.Text = `{"Major":13,"Minor":3}`
	case "GET /networks/":
		docs := []networkV1{}
		for _, n := range s.networks {
			if !n.V2Only {
				docs = append(docs, n.v1())
			}
		}
		output = success(docs)
	case "GET /endpoints/":
		docs := []endpointV1{}
		for _, e := range s.endpoints {
			if e.OnlyIn != "v2" {
				docs = append(docs, e.v1())
			}
		}
		output = success(docs)
	case "GET /policylists/":
		docs := []json.RawMessage{}
		for _, b := range s.balancers {
			docs = append(docs, b.v1())
		}
		output = success(docs)
	default:
		return s.v1Object(c)
	}
	return Answer{Text: `{"Success":true,"Output":` + output.Text + `}`}
}

// v1Object answers for one endpoint or load balancer. v1 reports a failure in its text alone.
func (s *Sim) v1Object(c Call) Answer {
	kind, id, _ := strings.Cut(strings.TrimPrefix(c.ID, "/"), "/")
	var output Answer
	i := slices.IndexFunc(s.balancers, func(b LoadBalancer) bool { return strings.EqualFold(b.ID, id) })
	switch e := s.endpoint(id); {
	case c.Op != "GET" || kind != "endpoints" && kind != "policylists":
		return Failure(notImplemented)
	case kind == "endpoints" && e != nil && e.OnlyIn != "v2":
		output = success(e.v1())
	case kind == "policylists" && i >= 0:
		output = success(s.balancers[i].v1())
	default:
		return Answer{Text: Failure(0x80070490).Text}
	}
	return Answer{Text: `{"Success":true,"Output":` + output.Text + `}`}
}

package hns

import (
	"net/netip"
	"slices"
)

// Endpoint is what either API says of an endpoint.
type Endpoint struct {
	ID, Name, NetworkID string
	// Namespace is the GUID of a pod's network namespace.
	Namespace string     `json:",omitzero"`
	IP        netip.Addr `json:",omitzero"`
	// Remote is true for an endpoint that stands for a pod on another node.
	Remote bool `json:",omitzero"`
	// State is 0 in an answer of v2, which does not have it.
	State int `json:",omitzero"`
}

// Created is the state of an endpoint until its pod's first container starts.
const Created = 1

// hcsshim declares these states only for Windows.
const (
	detached  = 4
	degraded  = 5
	destroyed = 6
)

// OddState names a state that a running pod's endpoint should not have. It returns "" for any other.
func (e Endpoint) OddState() string {
	switch e.State {
	case Created:
		return "not attached"
	case detached:
		return "detached"
	case degraded:
		return "degraded"
	case destroyed:
		return "destroyed"
	}
	return ""
}

// PodEndpointName returns the name that the real plugins give a pod's endpoint. containernetworking/plugins
// has this function only for Windows, so the contract suite compares the two.
func PodEndpointName(sandbox, configName string) string { return sandbox + "_" + configName }

// NetworkIDs returns the ID of each endpoint's network.
func NetworkIDs(endpoints []Endpoint) []string {
	var ids []string
	for _, e := range endpoints {
		ids = append(ids, e.NetworkID)
	}
	return ids
}

func withName(endpoints []Endpoint, name string) []Endpoint {
	return slices.DeleteFunc(endpoints, func(e Endpoint) bool { return e.Name != name })
}

// Package hns reads the Host Networking Service through hcsshim. It has no way to change it.
//
// HNS answers one call at a time, and pods queue behind ours. On an overlay its lists of endpoints and load
// balancers grow with the cluster, so the methods that fetch one say so.
//
// It has two APIs, v1 and v2. Neither is known to show all that the other does on every Windows
// build, so both are asked before a network or an endpoint counts as absent.
package hns

import (
	"context"
	"strings"
)

// API is what a [Client] asks HNS. Each is one function of hcsshim, and returns when its context ends.
type API interface {
	// Endpoint asks v1 for one endpoint. Its error is no sign of absence: hcsshim gives
	// only a localized text for a missing object, just as for any other failure.
	Endpoint(ctx context.Context, id string) (Endpoint, error)
	// ListEndpoints asks v1 for all endpoints. That is about 1 KB for each pod in the cluster.
	ListEndpoints(context.Context) ([]Endpoint, error)
	// EndpointsNamed asks v2 for the endpoints of exactly this name.
	EndpointsNamed(ctx context.Context, name string) ([]Endpoint, error)
}

// Client finds endpoints. Its cache keeps the IDs that spare later searches a list.
type Client struct {
	API
	Cache Cache
}

// Local is this machine's HNS.
var Local API = shim{}

// shim implements [API] with hcsshim.
type shim struct{}

// PlainID returns a GUID in lower case and without braces. The two APIs and the runtime each spell one differently.
func PlainID(id string) string { return strings.ToLower(strings.Trim(id, "{}")) }

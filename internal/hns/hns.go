// Package hns reads the Host Networking Service through hcsshim. It has no way to change it.
//
// HNS answers one call at a time, and pods queue behind ours. On an overlay its lists of endpoints and load
// balancers grow with the cluster, so the methods that fetch one say so.
//
// It has two APIs, v1 and v2. Neither is known to show all that the other does on every Windows
// build, so both are asked before a network or an endpoint counts as absent.
package hns

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/hnsgate/hnsgate/internal/answer"
)

// Causes of a failed query.
var (
	ErrDown         error = &answer.Fault{Kind: answer.Down, Text: "the service is stopped or still starting"}
	ErrAccessDenied error = &answer.Fault{Kind: answer.Denied, Text: "access denied"}
	ErrNotFound     error = &answer.Fault{Kind: answer.Absent, Text: "the object was not found"}
)

// ErrUnconfirmed means that one API lacks the object, and the other gave an error. That is
// reason enough to go on waiting for it, but no evidence that it is absent.
var ErrUnconfirmed = errors.New("only one of HNS's two APIs answered")

// Unconfirmed wraps an error in [ErrUnconfirmed]. It returns nil for nil.
func Unconfirmed(errOfOneAPI error) error {
	if errOfOneAPI == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", ErrUnconfirmed, errOfOneAPI)
}

// API is what a [Client] asks HNS. Each is one function of hcsshim, and returns when its context ends.
type API interface {
	// Endpoint asks v1 for one. Its error is no sign of absence: hcsshim gives
	// only a localized text for a missing object, just as for any other failure.
	Endpoint(ctx context.Context, id string) (Endpoint, error)
	// ListEndpoints asks v1 for all. That is about 1 KB for each pod in the cluster.
	ListEndpoints(context.Context) ([]Endpoint, error)
	// EndpointsNamed asks v2 for those of exactly this name.
	EndpointsNamed(ctx context.Context, name string) ([]Endpoint, error)
}

// Client finds endpoints. Its cache keeps the IDs that spare later searches a list.
type Client struct {
	API
	Cache Cache
}

// Local is this machine's HNS.
var Local API = shim{}

type shim struct{}

// PlainID evens out the spelling of a GUID, in which the two APIs and the runtime differ.
func PlainID(id string) string { return strings.ToLower(strings.Trim(id, "{}")) }

// errorOf returns the error for a code of Windows or HNS. It goes by the code, because Windows localizes the text.
func errorOf(code uint32) error {
	switch code {
	case 0x5:
		return fmt.Errorf("%w (%#x)", ErrAccessDenied, code)
	case 0x6b5, 0x6ba, 0x6be, 0x6bf, 0x6d9, // of RPC
		0x424, 0x426, // of the service manager
		0x803b0020: // HNS is stopping
		return fmt.Errorf("%w (%#x)", ErrDown, code)
	case 0x490, 0x803b0001, 0x803b0002: // an element, a network, an endpoint
		return fmt.Errorf("%w (%#x)", ErrNotFound, code)
	}
	return fmt.Errorf("HNS gave the error %#x", code)
}

// Endpoint is what either API says of an endpoint.
type Endpoint struct {
	ID, Name, NetworkID string
	Namespace           string     `json:",omitzero"` // the GUID of a pod's network namespace
	IP                  netip.Addr `json:",omitzero"`
	Remote              bool       `json:",omitzero"` // it stands for a pod on another node
	State               int        `json:",omitzero"` // only v1 has it
}

// Created is the state of an endpoint until its pod's first container starts.
const Created = 1

// OddState names a state that a running pod's endpoint should not have. It is empty for any other.
func (e Endpoint) OddState() string {
	return map[int]string{Created: "not attached", 4: "detached", 5: "degraded", 6: "destroyed"}[e.State]
}

// PodEndpointName is the name that the real plugins give a pod's endpoint. containernetworking/plugins
// has this function only for Windows, so the contract suite compares the two.
func PodEndpointName(sandbox, configName string) string { return sandbox + "_" + configName }

func withName(endpoints []Endpoint, name string) []Endpoint {
	return slices.DeleteFunc(endpoints, func(e Endpoint) bool { return e.Name != name })
}

// EndpointsOn returns the endpoints of this name. It asks v1 for the cached ID, then v2 for the name, and
// then v1 for its list, and stops once it has an endpoint on the given network, or with "" on any.
func (c Client) EndpointsOn(ctx context.Context, networkID, name string) (found []Endpoint, err error) {
	cached := c.cached(name, networkID)
	if cached.ID != "" {
		switch e, err := c.Endpoint(ctx, cached.ID); {
		case answer.IsSilence(err):
			return nil, err
		case err != nil || e.Name != name:
		case e.NetworkID == networkID:
			return []Endpoint{e}, nil
		default: // v2 may show a newer one, on the network that the caller wants
			found = []Endpoint{e}
		}
	}
	hasWanted := func() bool {
		i := slices.IndexFunc(found, func(e Endpoint) bool { return networkID == "" || e.NetworkID == networkID })
		if i >= 0 {
			cached.setFound(found[i].ID)
		}
		return i >= 0
	}

	named, errV2 := c.EndpointsNamed(ctx, name)
	found = append(named, found...)
	switch {
	case answer.IsSilence(errV2):
		return nil, errV2
	case hasWanted():
		return found, nil
	case cached.wasJustListed():
		return found, Unconfirmed(errV2)
	}
	began := time.Now()
	listed, errV1 := c.ListEndpoints(ctx)
	if answer.IsSilence(errV1) || errV1 != nil && errV2 != nil {
		return nil, errV1
	}
	found = append(found, withName(listed, name)...)
	if hasWanted() {
		return found, nil
	}
	if errV1 == nil {
		cached.setAbsent(time.Since(began))
	}
	return found, Unconfirmed(cmp.Or(errV1, errV2))
}

// NetworkIDs returns that of each endpoint.
func NetworkIDs(endpoints []Endpoint) (ids []string) {
	for _, e := range endpoints {
		ids = append(ids, e.NetworkID)
	}
	return ids
}

const (
	// After a list has shown that an endpoint is absent, the next list for it waits this many times
	// as long as that one took. So its waiters take 1% of HNS's time, however long the list is.
	pausePerList = 100
	// On a small cluster, this keeps them from fetching the list at each poll.
	minListPause = 2 * time.Second
	maxListPause = time.Minute
)

// Cache keeps texts until the next boot at most. If a text is lost, the next search fetches a list.
type Cache interface {
	VolatileText(name string) string
	SetVolatileText(name, value string) error
}

// cacheEntry is what the last search for one object found.
type cacheEntry struct {
	Scope    string
	ID       string    `json:",omitzero"`
	NextList time.Time `json:",omitzero"`

	key   string
	cache Cache
}

// cached returns the entry for an object, if that was made within the same scope.
func (c Client) cached(object, scope string) cacheEntry {
	key := "note " + object
	var e cacheEntry
	if json.Unmarshal([]byte(c.Cache.VolatileText(key)), &e) != nil || e.Scope != scope {
		e = cacheEntry{Scope: scope}
	}
	e.key, e.cache = key, c.Cache
	return e
}

// wasJustListed is false for a time that is too far ahead, as after a step of the clock.
func (e cacheEntry) wasJustListed() bool {
	left := time.Until(e.NextList)
	return left > 0 && left <= maxListPause
}

func (e cacheEntry) setFound(id string) {
	if e.ID != id {
		e.save(id, time.Time{})
	}
}

func (e cacheEntry) setAbsent(listTook time.Duration) {
	e.save("", time.Now().Add(min(max(pausePerList*listTook, minListPause), maxListPause)))
}

func (e cacheEntry) save(id string, nextList time.Time) {
	e.ID, e.NextList = id, nextList
	text, _ := json.Marshal(e)                       // a plain value
	_ = e.cache.SetVolatileText(e.key, string(text)) // see [Cache]
}

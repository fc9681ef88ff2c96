package hns

import (
	"cmp"
	"context"
	"encoding/json"
	"net/netip"
	"slices"
	"time"

	"github.com/hnsgate/hnsgate/internal/answer"
)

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

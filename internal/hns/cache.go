package hns

import (
	"encoding/json"
	"time"
)

const (
	// After a list has shown that an endpoint is absent, the next list for it waits this many times
	// as long as that one took. So its waiters take 1% of HNS's time, however long the list is.
	pausePerList = 100
	// On a small cluster, this keeps the waiters from fetching the list at each poll.
	minListPause = 2 * time.Second
	maxListPause = time.Minute
)

// Cache keeps texts until the next boot at most. If a text is lost, the next search fetches a list.
type Cache interface {
	VolatileText(name string) string
	SetVolatileText(name, value string) error
}

// cacheEntry is what the last search for one endpoint found.
type cacheEntry struct {
	// Scope is the ID of the network on which the endpoint was wanted.
	Scope string
	// ID is empty if the endpoint was absent.
	ID string `json:",omitzero"`
	// NextList is the earliest time at which to look for an absent endpoint in the list again.
	NextList time.Time `json:",omitzero"`

	key   string
	cache Cache
}

// cached returns the entry for an endpoint's name. It is empty unless the last search was for the same network.
func (c Client) cached(name, networkID string) cacheEntry {
	key := "note " + name
	var e cacheEntry
	err := json.Unmarshal([]byte(c.Cache.VolatileText(key)), &e)
	if err != nil || e.Scope != networkID {
		e = cacheEntry{Scope: networkID}
	}
	e.key = key
	e.cache = c.Cache
	return e
}

// wasJustListed reports whether the pause after the last list still lasts.
// A pause that ends too far ahead comes from a step of the clock, and does not count.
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
	pause := min(max(pausePerList*listTook, minListPause), maxListPause)
	e.save("", time.Now().Add(pause))
}

func (e cacheEntry) save(id string, nextList time.Time) {
	e.ID = id
	e.NextList = nextList
	// Strings and a time always encode. If the text cannot be stored, the next search only costs a list.
	text, _ := json.Marshal(e)
	_ = e.cache.SetVolatileText(e.key, string(text))
}

package hns

import (
	"encoding/json"
	"time"
)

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
	if c.Cache == nil || json.Unmarshal([]byte(c.Cache.VolatileText(key)), &e) != nil || e.Scope != scope {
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
	if text, err := json.Marshal(e); err == nil && e.cache != nil {
		_ = e.cache.SetVolatileText(e.key, string(text))
	}
}

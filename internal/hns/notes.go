package hns

import (
	"encoding/json"
	"time"
)

const (
	// After a list has shown a thing absent, the next for it comes no sooner than this many times
	// as long as that took. So those who wait for it take 1% of HNS's time, however long the list is.
	pausePerList = 100
	maxListPause = time.Minute
)

// Notes keep texts for all processes of this boot.
type Notes interface {
	VolatileText(name string) string
	SetVolatileText(name, value string) error
}

// note is what the last search for one thing found. A note that is lost costs a list.
type note struct {
	Scope    string
	ID       string    `json:",omitzero"`
	NextList time.Time `json:",omitzero"`

	key   string
	notes Notes
}

// noteOn returns the note on a thing, if that was made within the same scope.
func (c Client) noteOn(thing, scope string) note {
	key := "note " + thing
	var n note
	if c.Notes == nil || json.Unmarshal([]byte(c.Notes.VolatileText(key)), &n) != nil || n.Scope != scope {
		n = note{Scope: scope}
	}
	n.key, n.notes = key, c.Notes
	return n
}

// isKnownAbsent is false for a time that is too far ahead, as after a step of the clock.
func (n note) isKnownAbsent() bool {
	left := time.Until(n.NextList)
	return left > 0 && left <= maxListPause
}

func (n note) found(id string) {
	if n.ID != id {
		n.save(id, time.Time{})
	}
}

func (n note) absent(listTook time.Duration) {
	n.save("", time.Now().Add(min(pausePerList*listTook, maxListPause)))
}

func (n note) save(id string, nextList time.Time) {
	n.ID, n.NextList = id, nextList
	if text, err := json.Marshal(n); err == nil && n.notes != nil {
		_ = n.notes.SetVolatileText(n.key, string(text))
	}
}

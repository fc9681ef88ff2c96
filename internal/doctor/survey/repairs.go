package survey

import (
	"encoding/json"
	"time"
)

// RepairsName names the volatile text in which repair keeps its [Repairs]. So they outlive a
// watcher, and end with the boot, as their sandboxes do.
const RepairsName = "repairs"

// Repairs is the state of the watcher's repair. The times are in uptime.
type Repairs struct {
	// Unverified are the repairs whose pod has no network again yet.
	Unverified []Repair `json:"Unproven"`
	Obstacle   string   `json:",omitzero"` // why it cannot ask the runtime
	Updated    time.Duration
}

// Repair is of one pod.
type Repair struct {
	Pod     Pod
	Reason  string        // why it is cut off
	Ended   time.Duration // when the first try to stop it ended; 0 until then
	Stopped bool
	Failure string `json:",omitzero"` // of the last try
}

// LoadRepairs returns the repairs that a watcher of this boot has kept, however long ago.
func LoadRepairs(m Machine) (r Repairs) {
	_ = json.Unmarshal([]byte(m.VolatileText(RepairsName)), &r) // it may be absent
	return r
}

// readRepairs ignores repairs that no watcher has updated lately.
func (s *Surveyor) readRepairs() Repairs {
	const abandonedAfter = 2 * time.Minute
	r := LoadRepairs(s.Machine)
	if s.Machine.Clock().Uptime-r.Updated > abandonedAfter {
		return Repairs{}
	}
	return r
}

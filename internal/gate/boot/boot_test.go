package boot_test

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/internal/host/hosttest"
	"github.com/hnsgate/hnsgate/internal/profile"
	"github.com/hnsgate/hnsgate/internal/sys/process"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// Each story is a list of events a second apart. "A+" means that network A must
// pass, "A-" that it must be held, "A!" that it passes with a warning, and "A?"
// that a look that may not record finds it held.
func TestStories(t *testing.T) {
	for _, tc := range []struct{ name, story string }{
		{"start-up keeps the network", "marker A+ reboot A- marker A+"},
		{"a marker from a clock ahead", "ahead marker A+ back reboot A-"},
		{"an abandoned marker, no network", "marker reboot none A+"},
		{"an abandoned marker, a new one", "marker reboot A- B+"},
		{"RKE2's old marker", "rke2 reboot A- rke2 B+"},
		{"RKE2's old marker, an idle boot", "rke2 A+ reboot rke2 reboot B- rke2 C+"},
		{"RKE2's new marker proves nothing", "rke2 A+ reboot rke2 A-"},
		{"RKE2 after Calico's scripts", "marker reboot rke2 A+"},
		{"first run without a marker", "A+ A+"},
		{"RKE2", "A+ reboot A- A- B+ B+ reboot B- C+"},
		{"made again within a boot", "A+ B+ reboot B-"},
		{"first run with a stale marker", "marker reboot A- marker B+"},
		{"first run with a fresh marker", "marker A+"},
		{"a boot without pods", "marker A+ reboot marker reboot B- marker C+"},
		{"nothing deletes the leftover", "A+ reboot 9m A- 9m A- 2m A! A! reboot A-"},
		{"a marker that nobody writes", "marker reboot A- 9m 2m A! reboot A- B+"},
		{"doctor starts no grace", "A+ reboot A? 9m 2m A- 9m A-"},
		{"clock ahead after the marker", "marker ahead A+ ahead A+"},
		{"clock back after the marker", "marker back A+ back A+"},
		{"clock ahead before the marker", "ahead marker A+"},
		{"clock back before the marker", "back marker A+"},
		{"clock steps leave a leftover one", "A+ back reboot ahead ahead A- back A-"},
		{"clock steps leave the grace alone", "A+ reboot A- back 9m 2m A!"},
		{"damaged memory", "A+ reboot damage A+ reboot A-"},
		{"memory of a later format", "future A+"},
		{"memory of format 1", "format1 A- B+"},
		{"marks lost within a boot", "A+ losemarks A+"},
		{"marks cannot be written", "A+ reboot brokenmarks A! A!"},
		{"disk cannot be written", "marker reboot brokendisk A- 9m 2m A! A!"},
		{"a leftover by its marker stays one", "marker reboot A- 9m 2m A! A! marker A+"},
		{"RKE2 has written its marker, and not cleaned up", "start rke2 A- log B+"},
		{"RKE2 restarts, and keeps the network", "start rke2 log A+ start A- log A+"},
		{"RKE2 restarts, and cleans up again", "start rke2 log A+ start A- rke2 A- felix B+"},
		{"RKE2 keeps a network of the last boot", "start rke2 log A+ reboot start A- log A+"},
		{"each start of RKE2 has its own bound", "start rke2 log A+ start A- 9m 2m A! start A-"},
		{"an RKE2 that is still exiting does not vouch for the next", "start rke2 log A+ overlap A- log A+"},
		{"registering RKE2's service is no start", "start rke2 log A+ register A+"},
		{"the log is deleted, and Felix is between two starts", "start rke2 log felix A+ nolog nofelix A+ start A-"},
		{"RKE2 that does not run Calico", "A+ start A+"},
		{"RKE2 beside Calico's operator", "rke2 marker A+ start A+"},
		{"RKE2 cannot be read", "start rke2 log A+ unknown A+"},
		{"the clock is set back after RKE2 has started", "rke2 log start back A+"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				h := hosttest.New(t)
				needs := gate.Needs{Network: "Calico", Boot: true, Cleanup: profile.Calico.Usual.Cleanup, BinDirs: []string{h.Path("bin")}}
				const file = "state/boot-Calico.json"
				rke2 := process.Process{Name: "rke2", Args: []string{"rke2", "agent"}}
				seeNoNetwork := func() {
					h.Set(hosttest.NoNetwork, true)
					gate.Record(t.Context(), h, gate.Subject{Machine: h, Needs: needs}.Look(t.Context(), gate.PerRead(time.Minute)))
					h.Set(hosttest.NoNetwork, false)
				}
				events := map[string]func(){
					"reboot": h.Reboot,
					"marker": h.WriteCalicoMarker,
					"rke2":   func() { h.Write("agent/lastBootTime.txt", "a date") },
					"none":   seeNoNetwork,
					"start":  func() { rke2.Started = time.Now(); h.SetRunning(rke2) },
					"log":    func() { h.Write("agent/logs/calico-node.log", "") },
					"felix": func() {
						h.SetRunning(rke2, process.Process{Name: "calico-node", Args: []string{"calico-node", "-felix"}, Started: time.Now()})
					},
					"overlap": func() { old := rke2; rke2.Started = time.Now(); h.SetRunning(old, rke2) },
					"register": func() {
						h.SetRunning(rke2, process.Process{Name: "rke2", Args: []string{"rke2", "agent", "service", "--add"}, Started: time.Now()})
					},
					"nofelix":     func() { h.SetRunning(rke2) },
					"nolog":       func() { h.Remove("agent/logs/calico-node.log") },
					"unknown":     func() { h.SetRunning(process.Process{Name: "rke2", IsUnknown: true}) },
					"losemarks":   h.LoseVolatileValues,
					"ahead":       func() { h.StepClock(8 * time.Hour) },
					"back":        func() { h.StepClock(-8 * time.Hour) },
					"9m":          func() { time.Sleep(9 * time.Minute) },
					"2m":          func() { time.Sleep(2 * time.Minute) },
					"damage":      func() { h.Write(file, h.Read(file)[:20]) },
					"future":      func() { h.Write(file, `{"version":2,"id":"A"}`) },
					"format1":     func() { h.Write(file, `{"version":1,"id":"A","boot":1798178221000000000,"marker":false}`) },
					"brokenmarks": func() { h.Set(hosttest.NoRegistry, true) },
					"brokendisk":  func() { h.Write("state", "a file in the folder's place") },
				}
				for i, word := range strings.Fields(tc.story) {
					time.Sleep(time.Second)
					if event := events[word]; event != nil {
						event()
						continue
					}
					network, want := word[:1], word[1:]
					look := gate.Subject{Machine: showing{h, network}, Needs: needs}.Look(t.Context(), gate.PerRead(time.Minute))
					if want != "?" {
						gate.Record(t.Context(), h, look)
					}
					d := gate.Decide(look, gate.Progress{})
					if isHeld := d.Cause.Check == "boot"; isHeld != (want == "-" || want == "?") {
						t.Errorf("event %d, %s: the cause is %v", i+1, word, d.Cause)
					}
					if warns := len(d.Waived) > 0; warns != (want == "!") {
						t.Errorf("event %d, %s: it warns of %v", i+1, word, d.Waived)
					}
				}
			})
		})
	}
}

// showing is a node whose network has this ID.
type showing struct {
	*hosttest.Node
	id string
}

func (s showing) Networks(ctx context.Context, name string) ([]hnsready.Network, error) {
	networks, err := s.Node.Networks(ctx, name)
	networks[0].ID = s.id
	return networks, err
}

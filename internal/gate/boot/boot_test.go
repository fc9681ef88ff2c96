package boot

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hnsgate/hnsgate/internal/cli/host/hosttest"
	"github.com/hnsgate/hnsgate/internal/profile"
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
		{"nothing deletes the leftover", "A+ reboot 9m A- 9m A- 2m A! A+ reboot A-"},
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
		{"disk cannot be written", "marker reboot brokendisk A- 9m 2m A! A+"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				h := hosttest.New(t)
				const file = "state/boot-Calico.json"
				events := map[string]func(){
					"reboot":      h.Reboot,
					"marker":      h.WriteCalicoMarker,
					"rke2":        func() { h.Write("agent/lastBootTime.txt", "a date") },
					"none":        func() { RecordFirstSight(h, "Calico", "") },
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
					network, want := hnsready.Network{Name: "Calico", ID: word[:1]}, word[1:]
					markers := profile.Calico.Usual.Markers
					o := Read(h, network, markers, []string{h.Path("bin")})
					isLeftover := o.Leftover(network.ID, markers) != ""
					if want != "?" {
						RecordFirstSight(h, network.Name, network.ID)
						o.Record(h, network, markers)
					}
					if held := isLeftover && o.GraceLeft > 0; held != (want == "-" || want == "?") || (isLeftover && !held) != (want == "!") {
						t.Errorf("%s: event %d, %s: got %+v", tc.name, i+1, word, o)
					}
				}
			})
		})
	}
}

func TestFileNameStaysInTheStateFolder(t *testing.T) {
	for _, tc := range []struct{ network, want string }{
		{"Calico", "boot-Calico.json"},
		{"../x", "boot-2e2e2f78.json"},
		{"a/b", "boot-612f62.json"},
	} {
		t.Run(tc.network, func(t *testing.T) {
			if got := fileName(tc.network); got != tc.want {
				t.Errorf("%s: got %s", tc.network, got)
			}
		})
	}
}

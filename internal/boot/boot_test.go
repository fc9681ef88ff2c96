package boot_test

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hnsgate/hnsgate/internal/boot"
	"github.com/hnsgate/hnsgate/internal/boot/boottest"
)

// Each story is a list of events a second apart. "A+" means that network A must
// pass, "A-" that it must be held, "A!" that it passes with a warning, and "A?"
// that a look that may not record finds it held.
func TestStories(t *testing.T) {
	for name, story := range map[string]string{
		"first run without a marker":        "A+ A+",
		"RKE2":                              "A+ reboot A- A- B+ B+ reboot B- C+",
		"made anew within a boot":           "A+ B+ reboot B-",
		"first run with a stale marker":     "marker reboot A- marker B+",
		"first run with a fresh marker":     "marker A+",
		"a boot without pods":               "marker A+ reboot marker reboot B- marker C+",
		"nothing deletes the leftover":      "A+ reboot 9m A- 9m A- 2m A! A+ reboot A-",
		"a marker that nobody writes":       "marker reboot A- 9m 2m A! reboot A- B+",
		"doctor starts no grace":            "A+ reboot A? 9m 2m A- 9m A-",
		"clock ahead after the marker":      "marker ahead A+ ahead A+",
		"clock back after the marker":       "marker back A+ back A+",
		"clock ahead before the marker":     "ahead marker A+",
		"clock back before the marker":      "back marker A+",
		"clock steps leave a leftover one":  "A+ back reboot ahead ahead A- back A-",
		"clock steps leave the grace alone": "A+ reboot A- back 9m 2m A!",
		"damaged memory":                    "A+ reboot damage A+ reboot A-",
		"memory of a later format":          "future A+",
		"memory of format 1":                "format1 A- B+",
		"marks lost within a boot":          "A+ losemarks A+",
		"marks cannot be written":           "A+ reboot brokenmarks A! A!",
		"disk cannot be written":            "marker reboot brokendisk A- 9m 2m A! A+",
	} {
		synctest.Test(t, func(t *testing.T) {
			h := new(boottest.Host)
			h.Reboot()
			events := map[string]func(){
				"reboot":      h.Reboot,
				"marker":      h.WriteMarker,
				"losemarks":   h.LoseMarks,
				"ahead":       func() { h.StepClock(8 * time.Hour) },
				"back":        func() { h.StepClock(-8 * time.Hour) },
				"9m":          func() { time.Sleep(9 * time.Minute) },
				"2m":          func() { time.Sleep(2 * time.Minute) },
				"damage":      func() { h.Record = h.Record[:len(h.Record)/2] },
				"future":      func() { h.Record = []byte(`{"version":2,"id":"A"}`) },
				"format1":     func() { h.Record = []byte(`{"version":1,"id":"A","boot":1798178221000000000,"marker":false}`) },
				"brokenmarks": func() { h.BrokenMarks = true },
				"brokendisk":  func() { h.BrokenDisk = true },
			}
			for i, word := range strings.Fields(story) {
				time.Sleep(time.Second)
				if event := events[word]; event != nil {
					event()
					continue
				}
				id, want := word[:1], word[1:]
				warning, err := boot.Check(h, "Calico", id, want != "?")
				if (err != nil) != (want == "-" || want == "?") || (warning != "") != (want == "!") {
					t.Errorf("%s: event %d, %s: got %q, %v", name, i+1, word, warning, err)
				}
			}
		})
	}
}

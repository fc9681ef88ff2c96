package cniplugin

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/gate"
)

func TestALookThatUsedUpItsTimeLeavesTimeToFindThePlugin(t *testing.T) {
	for _, tc := range []struct {
		name       string
		searchTime time.Duration
		wantFound  bool
	}{
		{name: "the disk is slow", searchTime: 3 * time.Second, wantFound: true},
		{name: "the disk hangs", searchTime: time.Hour},
	} {
		t.Run(tc.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c := call{findPlugin: func(string, []string) (string, error) {
					time.Sleep(tc.searchTime)
					return "bin/flannel", nil
				}}
				began := time.Now()
				usedUp := gate.Limits{Deadline: began.Add(-gate.Grace)}
				path, err := c.pluginPath(t.Context(), gate.Look{}, usedUp)
				if tc.wantFound && path != "bin/flannel" {
					t.Errorf("got %q, %v, want the plugin", path, err)
				}
				if !tc.wantFound && !answer.IsSilence(err) {
					t.Errorf("got %q, %v, want a timeout", path, err)
				}
				if took := time.Since(began); took > 5*time.Second {
					t.Errorf("the search took %s", took)
				}
				time.Sleep(tc.searchTime) // Let a search that was given up on end.
			})
		})
	}
}

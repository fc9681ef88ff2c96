package repair

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hnsgate/hnsgate/internal/host/hosttest"
	"github.com/hnsgate/hnsgate/internal/ops/containerd"
	"github.com/hnsgate/hnsgate/internal/ops/doctor"
	"github.com/hnsgate/hnsgate/internal/ops/doctor/survey"
)

// newRepairer returns one that is on, and tells nobody what it does.
func newRepairer(n *hosttest.Node, runtime *hosttest.Runtime, skip ...string) *Repairer {
	n.Program = runtime.Crictl
	return &Repairer{
		Machine: n, Settings: func() (bool, []string) { return true, skip },
		FindRuntime: func() (containerd.Crictl, error) { return containerd.Crictl{Path: "crictl", Starter: n}, nil },
		Notify:      func(string, doctor.Pod, string) {}, Count: func(Counts) {}, Save: func(survey.Repairs) {},
	}
}

// repairFor gives a repairer, for a minute, reports that name the pod ns/web as cut off.
func repairFor(t *testing.T, r *Repairer, left []survey.Repair) {
	ctx, cancel := context.WithCancel(t.Context())
	reports := make(chan doctor.Report)
	go r.Run(ctx, left, reports)
	pod := survey.Pod{
		Record: containerd.Record{Namespace: "ns", Name: "web", Sandbox: "web", Network: "n"},
		V1:     survey.Absent, V2: survey.Absent, MissingSince: time.Now(),
	}
	for range 12 {
		time.Sleep(5 * time.Second)
		reports <- doctor.Report{MayRepair: true, At: time.Now(), CutOff: []doctor.Pod{doctor.PodOf(pod, "gone")}}
	}
	time.Sleep(time.Minute)
	cancel()
	synctest.Wait()
}

func TestNothingIsStoppedUnlessHNSConfirmsTheReport(t *testing.T) {
	for _, tc := range []struct {
		name        string
		hasEndpoint bool
		fault       hosttest.Fault
		wantStops   int
	}{
		{name: "both APIs confirm it", wantStops: 1},
		{name: "the endpoint is there", hasEndpoint: true},
		{name: "only v1 shows the endpoint", hasEndpoint: true, fault: hosttest.V2Empty},
		{name: "only v2 shows the endpoint", hasEndpoint: true, fault: hosttest.V1Empty},
		{name: "v1 fails", fault: hosttest.V1Fails},
		{name: "v2 fails", fault: hosttest.V2Fails},
		{name: "HNS hangs", fault: hosttest.Hung},
	} {
		t.Run(tc.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				n := hosttest.New(t, tc.fault)
				n.SetEndpoint("web", tc.hasEndpoint)
				runtime := &hosttest.Runtime{TearDown: func(string) error { return nil }}
				runtime.Run("web", "ns/web", nil)
				repairFor(t, newRepairer(n, runtime), nil)
				if containers := runtime.Stops("stop"); len(containers) != tc.wantStops {
					t.Errorf("it stopped the containers %v, want %d", containers, tc.wantStops)
				}
				if sandboxes := runtime.Stops("stopp"); len(sandboxes) != tc.wantStops {
					t.Errorf("it stopped the sandboxes %v, want %d", sandboxes, tc.wantStops)
				}
			})
		})
	}
}

func TestARepairThatAnEarlierWatcherBeganStillSparesPods(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := hosttest.New(t)
		begun := []survey.Repair{{Pod: survey.Pod{Record: containerd.Record{Namespace: "ns", Name: "web", Sandbox: "web", Network: "n"}}}}
		runtime := &hosttest.Runtime{TearDown: func(string) error { return nil }}
		runtime.Run("web", "ns/web", func(s *hosttest.Sandbox) { s.Labels = map[string]string{"app": "db"} })
		repairFor(t, newRepairer(n, runtime, "app=db"), begun)
		if stops := append(runtime.Stops("stop"), runtime.Stops("stopp")...); len(stops) > 0 {
			t.Errorf("it stopped %v", stops)
		}
	})
}

// A watcher may be killed at any time, and doctor and the next watcher know only what it has saved.
func TestTheEndOfAStopIsSavedBeforeItIsReported(t *testing.T) {
	for _, tc := range []struct {
		name     string
		tearDown error
		report   string
		isSaved  func(survey.Repair) bool
	}{
		{name: "it works", report: "repaired ", isSaved: func(r survey.Repair) bool { return r.Stopped }},
		{name: "it fails", tearDown: errors.New("busy"), report: "could not repair ", isSaved: func(r survey.Repair) bool { return r.Failure != "" }},
	} {
		t.Run(tc.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				runtime := &hosttest.Runtime{TearDown: func(string) error { return tc.tearDown }}
				runtime.Run("web", "ns/web", nil)
				r := newRepairer(hosttest.New(t), runtime)
				var saved, savedAtReport []survey.Repair
				r.Save = func(state survey.Repairs) { saved = state.Unverified }
				r.Notify = func(_ string, _ doctor.Pod, text string) {
					if strings.HasPrefix(text, tc.report) {
						savedAtReport = saved
					}
				}
				repairFor(t, r, nil)
				if len(savedAtReport) != 1 || !tc.isSaved(savedAtReport[0]) {
					t.Errorf("when it reported %q, it had saved %+v", tc.report, savedAtReport)
				}
			})
		})
	}
}

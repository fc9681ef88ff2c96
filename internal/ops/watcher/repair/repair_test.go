package repair

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hnsgate/hnsgate/internal/host/hosttest"
	"github.com/hnsgate/hnsgate/internal/ops/containerd"
	"github.com/hnsgate/hnsgate/internal/ops/doctor"
	"github.com/hnsgate/hnsgate/internal/ops/doctor/survey"
)

// repairFor gives a repairer, for a minute, reports that name the pod ns/web as cut off.
func repairFor(t *testing.T, n *hosttest.Node, runtime *hosttest.Runtime, left []survey.Repair, skip ...string) {
	n.Program = runtime.Crictl
	r := Repairer{
		Machine: n, Settings: func() (bool, []string) { return true, skip },
		FindRuntime: func() (containerd.Crictl, error) { return containerd.Crictl{Path: "crictl", Starter: n}, nil },
		Notify:      func(string, doctor.Pod, string) {}, Count: func(Counts) {}, Save: func(survey.Repairs) {},
	}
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
				repairFor(t, n, runtime, nil)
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
		repairFor(t, n, runtime, begun, "app=db")
		if stops := append(runtime.Stops("stop"), runtime.Stops("stopp")...); len(stops) > 0 {
			t.Errorf("it stopped %v", stops)
		}
	})
}

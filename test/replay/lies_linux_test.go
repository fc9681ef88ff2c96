package replay

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hnsgate/hnsgate/internal/ops/doctor/survey"
	"github.com/hnsgate/hnsgate/internal/ops/install"
	"github.com/hnsgate/hnsgate/test/node"
)

// lie is a way in which one source is wrong about the pods.
type lie string

const (
	emptyV1      lie = "v1 shows no endpoint"
	emptyV2      lie = "v2 shows no endpoint"
	brokenV1     lie = "v1 fails"
	brokenV2     lie = "v2 fails"
	lateV1       lie = "v1 lacks the newest pods"
	lateV2       lie = "v2 lacks the newest pods"
	noNetworkV1  lie = "v1 shows no network"
	emptyRuntime lie = "the runtime shows no sandbox"
)

var lies = []lie{emptyV1, emptyV2, brokenV1, brokenV2, lateV1, lateV2, noNetworkV1, emptyRuntime}

func (v *virtual) lies(l lie) bool { return *cmp.Or(v.lie.Load(), new(lie)) == l }

// Whichever one source is wrong, empty or late, and from whenever on, no pod that has its endpoint is
// stopped: stopSandbox fails the test. Those that have lost it are, once the sources are true again.
func TestNoWorkingPodIsEverStopped(t *testing.T) {
	t.Parallel()
	stops := 0
	for seed := range uint64(*histories) {
		synctest.Test(t, func(t *testing.T) {
			r := rand.New(rand.NewPCG(seed, 3))
			v := newVirtual(t, script{kind: kind(r.IntN(3)), pluginTime: time.Second})
			v.bringUp()
			v.writeFile(node.SubnetEnv)
			v.install(install.Settings{Repair: true}, false)
			stopWatching := v.watch()
			ctx, end := context.WithCancel(t.Context())
			var pods sync.WaitGroup
			var running [4]atomic.Pointer[sandbox]
			for i := range running {
				v.earlier.Store(v.hns.Copy())
				v.lie.Store(&lies[r.IntN(len(lies))])
				time.Sleep(between(r, 0, 20))
				retries := rand.New(rand.NewPCG(r.Uint64(), 0))
				pods.Go(func() { v.keepRunning(ctx, fmt.Sprint("pod", i), retries, nil, running[i].Store) })
				time.Sleep(between(r, 5, 40))
				if s := running[r.IntN(i+1)].Load(); s != nil && r.IntN(2) == 0 {
					v.hns.DeleteEndpoints(s.endpoint)
				}
				time.Sleep(between(r, 5, 40))
				if r.IntN(4) == 0 && survey.LastWatcher(v).Repairs.Unverified == nil {
					stopWatching()
					stopWatching = v.watch()
				}
			}
			v.lie.Store(nil)
			time.Sleep(3 * time.Minute)
			for i := range running {
				if s := running[i].Load(); s == nil || !v.hasEndpoint(s.endpoint) {
					t.Errorf("seed %d: pod %d was not repaired", seed, i)
				}
			}
			stops += len(v.cri.Stops("stopp"))
			end()
			pods.Wait()
			stopWatching()
		})
	}
	t.Logf("%d histories, %d stops", *histories, stops)
	if stops < *histories {
		t.Error("too few to show anything")
	}
}

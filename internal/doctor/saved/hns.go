package saved

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/doctor/survey"
	"github.com/hnsgate/hnsgate/internal/hns"
)

// patience is for all that is read beyond the survey, of HNS and again of files.
const patience = 20 * time.Second

// Exchanges keeps the calls to HNS, from when Start is called.
type Exchanges struct {
	mu   sync.Mutex
	isOn bool
	all  []hns.Exchange
}

// Start is for a command that will save them. A watcher would run out of memory.
func (x *Exchanges) Start() {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.isOn = true
}

// Add is the trace of a client.
func (x *Exchanges) Add(e hns.Exchange) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.isOn {
		x.all = append(x.all, e)
	}
}

func (x *Exchanges) list() []hns.Exchange {
	x.mu.Lock()
	defer x.mu.Unlock()
	return slices.Clone(x.all)
}

// askTheRest has both APIs heard on all that concerns this node, until HNS falls silent.
// A survey asks the second only if it must.
func (x *Exchanges) askTheRest(ctx context.Context, m Machine, n survey.Node) {
	calls := []hns.Call{
		{Op: hns.Get, Arg: "/globals/version"},
		{Op: hns.Get, Arg: "/networks/"}, {Op: hns.Enumerate, Kind: "Network"},
		{Op: hns.Get, Arg: "/endpoints/"}, {Op: hns.Enumerate, Kind: "Endpoint"},
		{Op: hns.Get, Arg: "/policylists/"}, {Op: hns.Enumerate, Kind: "LoadBalancer"},
		hns.LocalEndpoints,
	}
	for _, network := range n.Gate.Network.Networks.Value {
		calls = append(calls, hns.Call{Op: hns.Query, Kind: "Network", Arg: network.ID})
	}
	for _, p := range n.Pods.List {
		if p.Endpoint.ID != "" {
			calls = append(calls, hns.Call{Op: hns.Query, Kind: "Endpoint", Arg: p.Endpoint.ID})
		}
	}
	asked := map[hns.Call]bool{}
	for _, e := range x.list() {
		if answer.IsSilence(e.Err) {
			return
		}
		asked[e.Call] = true
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for _, call := range calls {
		if !asked[call] && ctx.Err() == nil {
			_, _ = m.Raw(ctx, call) // the trace has its outcome
		}
	}
}

func (x *Exchanges) entries() (entries []entry) {
	type line struct {
		Call   string
		TookMs float64
		Answer string        `json:",omitzero"` // its entry
		Fault  *answer.Fault `json:",omitzero"`
	}
	index := []line{}
	for i, e := range x.list() {
		l := line{Call: e.Call.String(), TookMs: float64(e.Took.Microseconds()) / 1000, Fault: answer.FaultOf(e.Err)}
		if len(e.Answer) > 0 {
			l.Answer = fmt.Sprintf("%03d.json", i)
			entries = append(entries, entry{"hns/" + l.Answer, e.Answer})
		}
		index = append(index, l)
	}
	return append(entries, jsonEntry("hns/calls.json", index))
}

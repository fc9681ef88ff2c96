package survey

import (
	"context"
	"time"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/hns/cluster"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// readRoutes returns an overlay's routes. They are 1 MB on a large cluster, so once there are any they are seldom read.
// After an error the last answer stands.
func (s *Surveyor) readRoutes(ctx context.Context, n Node) answer.Of[cluster.Routing] {
	last := s.last.Routing
	if n.Gate.Network.Networks.Fault != nil {
		return last
	}
	network := n.Gate.PodNetwork()
	isWanted := s.Thorough || s.IsWatcher
	if !isWanted || !network.Is(hnsready.Overlay) {
		return answer.Of[cluster.Routing]{}
	}

	interval := rareInterval
	if len(last.Value.Routes) == 0 {
		interval = slowInterval
	}
	isSameNetwork := network.ID == s.last.Gate.PodNetwork().ID
	if last.Asked && isSameNetwork && time.Since(s.askedRoutes) < interval {
		return last
	}

	s.askedRoutes = time.Now()
	routing, err := answer.Limited(ctx, s.Timeout, func(ctx context.Context) (cluster.Routing, error) {
		return s.Machine.Routing(ctx, network.ID)
	})
	if err != nil && last.Known() {
		return last
	}
	return answer.From(routing, err)
}

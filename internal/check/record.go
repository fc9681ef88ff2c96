package check

import (
	"context"

	"github.com/hnsgate/hnsgate/internal/boot"
	"github.com/hnsgate/hnsgate/internal/host"
)

// Record remembers what later looks need to know of this one. It cannot fail:
// without the record a leftover is not recognised, and no pod is held for that.
func (l *Look) Record(ctx context.Context) {
	if l.origin == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, stateLimit)
	defer cancel()
	m, network, origin := l.Machine, l.Network, *l.origin
	_, _ = host.Bounded(ctx, func() (struct{}, error) {
		boot.RecordOrigin(m, network, origin)
		return struct{}{}, nil
	})
}

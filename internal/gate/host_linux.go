package gate

import (
	"github.com/hnsgate/hnsgate/internal/watch"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// Local returns this machine.
func Local() Host {
	return Host{Host: hnsready.Local(), Watch: watch.Paths, NewTurn: Alone}
}

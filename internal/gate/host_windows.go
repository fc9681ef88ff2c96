package gate

import (
	"github.com/hnsgate/hnsgate/internal/boot"
	"github.com/hnsgate/hnsgate/internal/turn"
	"github.com/hnsgate/hnsgate/internal/watch"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// Local returns this machine.
func Local() Host {
	return Host{
		Host: hnsready.Local(), HasHNS: true, Boot: boot.Local{}, Watch: watch.Paths,
		NewTurn: func(key string) Turn { return turn.New(key) },
	}
}

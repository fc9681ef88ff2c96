package hnsready

import (
	"context"
	"sync"

	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/internal/hns"
	"github.com/hnsgate/hnsgate/internal/sys/nic"
)

var thisMachine gate.Host = local{hns.Client{Cache: &memoryCache{texts: map[string]string{}}}}

type local struct{ hns.Client }

// HasHNS is always true. Off Windows, a query then fails with [errors.ErrUnsupported].
func (local) HasHNS() bool { return true }

func (local) Adapters(ctx context.Context) ([]nic.Adapter, error) { return nic.List(ctx) }

// memoryCache keeps a program that polls from listing the cluster's endpoints each time.
type memoryCache struct {
	mu    sync.Mutex
	texts map[string]string
}

func (c *memoryCache) VolatileText(name string) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.texts[name]
}

func (c *memoryCache) SetVolatileText(name, value string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.texts[name] = value
	return nil
}

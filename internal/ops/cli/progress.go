package cli

import (
	"context"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/internal/sys/text"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// progress prints a line whenever a wait is on something else. It stands in for the machine,
// to show a query that hangs: the look that made it reports only at the deadline.
type progress struct {
	gate.Machine
	out   io.Writer
	began time.Time

	mu     sync.Mutex
	status string
}

// show returns the status that it replaces.
func (p *progress) show(status string) (before string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if before, p.status = p.status, status; before != status && status != "" {
		_, _ = fmt.Fprintf(p.out, "%3.0fs waiting on %s\n", time.Since(p.began).Seconds(), text.Printable(status))
	}
	return before
}

func (p *progress) Networks(ctx context.Context, name string) ([]hnsready.Network, error) {
	before := make(chan string, 1)
	timer := time.AfterFunc(time.Second, func() { before <- p.show("hns: a query to HNS has got no answer yet") })
	networks, err := p.Machine.Networks(ctx, name)
	if !timer.Stop() {
		if status := <-before; err == nil {
			p.show(status)
		}
	}
	return networks, err
}

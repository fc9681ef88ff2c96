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

// waitProgress prints a line whenever a wait is on something else. It stands in for the machine,
// so that it can show a query that hangs. The look that made the query reports only at the deadline.
type waitProgress struct {
	gate.Machine
	out   io.Writer
	began time.Time

	mu     sync.Mutex
	status string
}

// show prints a status if that is new, and returns the status that it replaces.
func (p *waitProgress) show(status string) (before string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	before = p.status
	p.status = status
	if status != before && status != "" {
		// A line that is lost does not change the outcome.
		_, _ = fmt.Fprintf(p.out, "%3.0fs waiting on %s\n", time.Since(p.began).Seconds(), text.Printable(status))
	}
	return before
}

// Networks asks the machine. If the answer takes over a second, it says so, and then shows the earlier status again.
func (p *waitProgress) Networks(ctx context.Context, name string) ([]hnsready.Network, error) {
	replaced := make(chan string, 1)
	timer := time.AfterFunc(time.Second, func() {
		replaced <- p.show("hns: a query to HNS has got no answer yet")
	})
	networks, err := p.Machine.Networks(ctx, name)
	wasInTime := timer.Stop()
	if wasInTime {
		return networks, err
	}
	before := <-replaced
	if err == nil {
		p.show(before)
	}
	return networks, err
}

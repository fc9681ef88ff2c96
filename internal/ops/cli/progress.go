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

// progress shows what a wait is on: one live line on a terminal, and otherwise a line for each change.
type progress struct {
	out   io.Writer
	live  bool
	began time.Time

	mu     sync.Mutex
	status string
	closed bool
}

func showProgress(out io.Writer, live bool) *progress {
	p := &progress{out: out, live: live, began: time.Now()}
	if live {
		go func() {
			for range time.Tick(time.Second) {
				p.mu.Lock()
				p.draw()
				p.mu.Unlock()
			}
		}()
	}
	return p
}

// show returns the status that it replaces.
func (p *progress) show(status string) (before string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	before, p.status = p.status, status
	if before != status {
		p.draw()
	}
	return before
}

func (p *progress) draw() {
	if p.closed || p.status == "" {
		return
	}
	line := fmt.Sprintf("%3.0fs waiting on %s", time.Since(p.began).Seconds(), text.Printable(p.status))
	if p.live {
		_, _ = fmt.Fprint(p.out, "\r\x1b[K\x1b[?7l", line, "\x1b[?7h") // unwrapped, so that it can be written over
	} else {
		_, _ = fmt.Fprintln(p.out, line)
	}
}

func (p *progress) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.live && !p.closed {
		_, _ = fmt.Fprint(p.out, "\r\x1b[K")
	}
	p.closed = true
}

// slowHNS shows a query that hangs. The look that made it reports only at the deadline.
type slowHNS struct {
	gate.Machine
	progress *progress
}

func (h slowHNS) Networks(ctx context.Context, name string) ([]hnsready.Network, error) {
	before := make(chan string, 1)
	timer := time.AfterFunc(time.Second, func() { before <- h.progress.show("hns: a query to HNS has got no answer yet") })
	networks, err := h.Machine.Networks(ctx, name)
	if !timer.Stop() && err == nil {
		h.progress.show(<-before)
	}
	return networks, err
}

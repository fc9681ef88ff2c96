package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/internal/netconf"
	"github.com/hnsgate/hnsgate/internal/sys/text"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// Unlike an ADD, a script does not block containerd, so it can wait through all of flanneld's or Calico's start-up.
const defaultWait = 2 * time.Minute

// waitReport is the output of wait --json.
type waitReport struct {
	Ready    bool            `json:"ready"`
	WaitedMs int64           `json:"waitedMs"`
	Check    hnsready.Check  `json:"check,omitempty"`
	Reason   hnsready.Reason `json:"reason,omitempty"`
	Seen     string          `json:"seen,omitempty"`
	Remedy   string          `json:"remedy,omitempty"`
}

func (c *command) wait(ctx context.Context) error {
	timeout := defaultWait
	condition := condition{profile: c.profile}
	c.durationFlag(&timeout, "timeout", "give up after this `duration`; 0 looks once (default: 2m)")
	c.durationFlag(&condition.stable, "stable", "wait until the checks have passed for this `duration` without a break")
	c.flags.Func("ip", "the `IP` or CIDR that the bound adapter must have; without --network, any adapter",
		func(v string) (err error) {
			condition.ip, err = netconf.ParseIP(v)
			return err
		})
	c.flags.StringVar(&condition.network, "network", "", "wait only for the network of this `name`")
	c.flags.BoolVar(&condition.gone, "gone", false, "wait until the network, the IP or both are absent")
	asJSON := c.flags.Bool("json", false, "print one JSON object at the end, and nothing else")
	switch err := c.parse(); {
	case err != nil:
		return err
	case condition.gone && condition.network == "" && !condition.ip.IsValid():
		return usageError{errors.New("--gone needs --network or --ip")}
	case condition.stable > 0 && condition.stable >= timeout:
		return usageError{fmt.Errorf("--stable %s does not fit in --timeout %s", condition.stable, timeout)}
	}

	progress := &progress{Machine: c.machine, out: c.stdout, began: time.Now()}
	if *asJSON {
		progress.out = io.Discard
	}
	condition.machine, condition.detect = progress, c.detect
	outcome, fault := condition.await(ctx, timeout, func(verdict hnsready.Verdict) { progress.show(verdict.String()) })
	outcome.Waited = time.Since(progress.began)
	if *asJSON {
		return c.printWaitJSON(outcome, fault)
	} else if fault != nil {
		return fault
	}
	for _, r := range slices.Concat(outcome.Look.Verdicts, outcome.Waived) {
		if gate.Warns(r) {
			c.say("warning: " + r.Seen)
		}
	}
	if !outcome.Cause.Ready() {
		msg, details := outcome.Message(c.machine, "")
		return fmt.Errorf("%s; %s", msg, details)
	}
	state := "ready"
	if condition.gone {
		state = "gone"
	}
	c.say(fmt.Sprintf("%s after %s", state, text.Round(outcome.Waited)))
	return nil
}

func (c *command) printWaitJSON(o gate.Outcome, fault error) error {
	v := o.Cause
	report := waitReport{v.Ready(), o.Waited.Milliseconds(), v.Check, v.Reason, v.Seen, o.Explain(c.machine)}
	if fault != nil {
		report = waitReport{WaitedMs: report.WaitedMs, Check: "config", Reason: hnsready.Invalid, Seen: fault.Error()}
	}
	if err := json.NewEncoder(c.stdout).Encode(report); err != nil || report.Ready {
		return err
	}
	return errReported
}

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

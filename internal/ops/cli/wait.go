package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/internal/netconf"
	"github.com/hnsgate/hnsgate/internal/sys/text"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// Unlike an ADD, a script does not block containerd, so it can wait through all of flanneld's or Calico's start-up.
const defaultWait = 2 * time.Minute

// waitFlags is what the command line of wait says.
type waitFlags struct {
	goal
	timeout time.Duration
	asJSON  bool
}

// wait is the command with which a script waits for the node.
func (c *command) wait(ctx context.Context) error {
	flags, err := c.parseWaitFlags()
	if err != nil {
		return err
	}
	progress := &waitProgress{Machine: c.machine, out: c.stdout, began: time.Now()}
	if flags.asJSON {
		progress.out = io.Discard
	}
	waiter := scriptWaiter{goal: flags.goal, machine: progress, profile: c.profile, detect: c.detect}
	outcome, configErr := waiter.await(ctx, flags.timeout, func(v hnsready.Verdict) { progress.show(v.String()) })
	outcome.Waited = time.Since(progress.began)

	if flags.asJSON {
		return c.printWaitJSON(outcome, configErr)
	}
	if configErr != nil {
		return configErr
	}
	return c.printWaitText(outcome, flags.gone)
}

func (c *command) parseWaitFlags() (waitFlags, error) {
	f := waitFlags{timeout: defaultWait}
	c.durationFlag(&f.timeout, "timeout", "give up after this `duration`; 0 looks once (default: 2m)")
	c.durationFlag(&f.stable, "stable", "wait until the checks have passed for this `duration` without a break")
	c.flags.Func("ip", "the `IP` or CIDR that the bound adapter must have; without --network, any adapter",
		func(v string) (err error) {
			f.ip, err = netconf.ParseIP(v)
			return err
		})
	c.flags.StringVar(&f.network, "network", "", "wait only for the network of this `name`")
	c.flags.BoolVar(&f.gone, "gone", false, "wait until the network, the IP or both are absent")
	c.flags.BoolVar(&f.asJSON, "json", false, "print one JSON object at the end, and nothing else")
	if err := c.parse(); err != nil {
		return f, err
	}
	if f.gone && f.isWholeConfig() {
		return f, usageError{errors.New("--gone needs --network or --ip")}
	}
	if f.stable > 0 && f.stable >= f.timeout {
		return f, usageError{fmt.Errorf("--stable %s does not fit in --timeout %s", f.stable, f.timeout)}
	}
	return f, nil
}

// printWaitText prints the warnings and the success of a wait. It returns a failure as an error.
func (c *command) printWaitText(o gate.Outcome, gone bool) error {
	for _, v := range slices.Concat(o.Look.Verdicts, o.Waived) {
		if gate.Warns(v) {
			c.say("warning: " + v.Seen)
		}
	}
	if !o.Cause.Ready() {
		msg, details := o.Message(c.machine, "")
		return fmt.Errorf("%s; %s", msg, details)
	}
	state := "ready"
	if gone {
		state = "gone"
	}
	c.say(fmt.Sprintf("%s after %s", state, text.Round(o.Waited)))
	return nil
}

// waitReport is the output of wait --json.
type waitReport struct {
	Ready    bool            `json:"ready"`
	WaitedMs int64           `json:"waitedMs"`
	Check    hnsready.Check  `json:"check,omitempty"`
	Reason   hnsready.Reason `json:"reason,omitempty"`
	Seen     string          `json:"seen,omitempty"`
	Remedy   string          `json:"remedy,omitempty"`
}

// printWaitJSON prints the outcome of a wait, or the config's fault if there is one.
func (c *command) printWaitJSON(o gate.Outcome, configErr error) error {
	report := waitReport{WaitedMs: o.Waited.Milliseconds()}
	if configErr != nil {
		report.Check = "config"
		report.Reason = hnsready.Invalid
		report.Seen = configErr.Error()
	} else {
		report.Ready = o.Cause.Ready()
		report.Check = o.Cause.Check
		report.Reason = o.Cause.Reason
		report.Seen = o.Cause.Seen
		report.Remedy = o.Explain(c.machine)
	}
	if err := json.NewEncoder(c.stdout).Encode(report); err != nil {
		return err
	}
	if !report.Ready {
		return errReported
	}
	return nil
}

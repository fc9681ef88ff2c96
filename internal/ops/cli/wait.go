package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/internal/hns"
	"github.com/hnsgate/hnsgate/internal/netconf"
	"github.com/hnsgate/hnsgate/internal/ops/confdir"
	"github.com/hnsgate/hnsgate/internal/ops/containerd"
	"github.com/hnsgate/hnsgate/internal/profile"
	"github.com/hnsgate/hnsgate/internal/sys/text"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// Unlike an ADD, a script does not block containerd, so it can wait through all of flanneld's or Calico's start-up.
const defaultWait = 2 * time.Minute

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

const (
	// quickRead is the time for each read of a look that holds no pod.
	quickRead = 2 * time.Second
	// maxGap is the longest from one look to the next that still counts as watching without a break.
	maxGap = 3 * time.Second
)

// condition is what a script waits for: by default all of ADD's checks.
type condition struct {
	machine gate.Machine
	profile profile.Profile
	detect  func() containerd.Runtime

	network string        // only this network
	ip      netip.Prefix  // on the bound adapter; without a network only this, on any adapter
	gone    bool          // the opposite: the network does not exist, and no adapter has the IP
	stable  time.Duration // how long it must have been met

	found       confdir.Found
	since, last time.Time // the first and the latest of the looks that have passed without a break
	networkID   string    // that they found
}

// await calls progress whenever the verdict names another check. It relies on no pod's look.
// It fails only on a bad readiness block, which waiting does not fix.
func (c *condition) await(
	ctx context.Context, timeout time.Duration, progress func(hnsready.Verdict),
) (gate.Outcome, error) {
	// A script's timeout cuts off even a look that is getting answers.
	ctx, cancel := context.WithTimeout(ctx, timeout+2*quickRead)
	defer cancel()
	var shown hnsready.Check
	var fault error
	look := func(ctx context.Context, limits gate.Limits) gate.Look {
		limits.PerRead = quickRead
		look := c.ifStable(c.look(ctx, limits))
		if c.found.Fault != nil && c.isOfConfig() {
			fault = fmt.Errorf("%s: %w", c.found.File.Path, c.found.Fault)
			cancel()
			return gate.Look{Verdicts: gate.Verdicts{{State: hnsready.Fails}}}
		}
		if v := look.Verdict(); !v.Ready() && v.Check != shown {
			shown = v.Check
			progress(v)
		}
		return look
	}
	outcome := gate.Waiter{Look: look, Began: time.Now(), Timeout: timeout}.Wait(ctx)
	return outcome, fault
}

func (c *condition) isOfConfig() bool { return c.network == "" && !c.ip.IsValid() }

func (c *condition) look(ctx context.Context, limits gate.Limits) (look gate.Look) {
	if c.found.File.Path == "" { // a script may run before the distribution has written its config
		dirs := c.detect()
		if c.found = confdir.Find(c.profile, dirs.Conf, dirs.BinDirs()...); c.found.File.Path == "" && c.isOfConfig() {
			return gate.Look{Verdicts: gate.Verdicts{confdir.NoConfig(c.profile, dirs.Conf)}}
		}
	}
	if c.isOfConfig() {
		_, look = c.found.Look(ctx, c.machine, limits)
	} else {
		look = gate.Subject{Machine: c.machine, Needs: c.needs(ctx)}.Look(ctx, limits)
	}
	if c.gone {
		look.Verdicts = goneVerdicts(look.Reading)
	} else if c.isOfConfig() || look.Reading.Needs.Boot { // record only a look that checks as much as ADD does
		gate.Record(ctx, c.machine, look)
	}
	// That pods are let through does not make the node ready, so a script goes on waiting.
	if fault := look.Fault(); look.Ready() && fault.Failed() {
		look.Verdicts = gate.Verdicts{fault}
	}
	return look
}

// needs are those of --network and --ip. What the node's config says applies only if it is about that very network.
func (c *condition) needs(ctx context.Context) gate.Needs {
	followed, _ := c.found.Follow(ctx, quickRead)
	needs := followed.Needs()
	if c.gone || c.network == "" || needs.Network != c.network {
		needs = gate.Needs{Network: c.network}
	}
	needs.Link, needs.Files, needs.SubnetFile, needs.NodenameFile, needs.Plugin = c.network, nil, "", "", ""
	if c.ip.IsValid() {
		needs.NodeIP, needs.NodeIPGiven = c.ip, true
	}
	return needs
}

// ifStable fails a look that passes, unless such looks have covered the whole time.
func (c *condition) ifStable(look gate.Look) gate.Look {
	if !look.Ready() {
		c.last = time.Time{}
		return look
	}
	if id := look.Reading.PodNetwork().ID; time.Since(c.last) > maxGap || id != c.networkID {
		c.since, c.networkID = time.Now(), id
	}
	c.last = time.Now()
	if time.Since(c.since) < c.stable {
		seen := fmt.Sprintf("the checks pass now, but have not yet been seen to pass for %s without a break", c.stable)
		look.Verdicts = gate.Verdicts{gate.Named(hnsready.Fail(hnsready.Missing, seen, "raise --timeout, or lower --stable"),
			"stable", "")}
	}
	return look
}

// goneVerdicts are the checks of a teardown, which waits for things to be absent.
func goneVerdicts(r gate.Reading) gate.Verdicts {
	stillThere := func(check hnsready.Check, seen string) gate.Verdicts {
		return gate.Verdicts{gate.Named(hnsready.Fail(hnsready.Mismatch, seen, "check that the step which removes it has run"),
			check, "")}
	}
	unknown := func(check hnsready.Check, seen string) gate.Verdicts {
		return gate.Verdicts{gate.Named(hnsready.Fail(hnsready.Unreadable, seen, "try again"), check, "")}
	}
	owners, _ := hnsready.AdaptersWith(r.Network.Adapters.Value, r.Needs.NodeIP)
	switch {
	case r.Network.Networks.Fault != nil:
		return gate.Judge(r).Verdicts
	case r.Network.IsUnconfirmed:
		return unknown(hnsready.CheckHNS, hns.ErrUnconfirmed.Error())
	case r.PodNetwork().Name != "":
		return stillThere(hnsready.CheckNetwork, "HNS network "+r.Needs.Network+" still exists")
	case r.Network.Adapters.Fault != nil:
		return unknown(hnsready.CheckNodeIP, "listing the adapters failed: "+r.Network.Adapters.Fault.Text)
	case r.UsesLink() && r.Link().Name != "":
		return stillThere(hnsready.CheckNetwork, "link "+r.Needs.Link+" still exists")
	case len(owners) > 0:
		return stillThere(hnsready.CheckNodeIP, owners[0].Name+" still has "+text.Address(r.Needs.NodeIP))
	}
	return nil
}

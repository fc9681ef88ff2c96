package cli

import (
	"context"
	"fmt"
	"net/netip"
	"time"

	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/internal/hns"
	"github.com/hnsgate/hnsgate/internal/ops/confdir"
	"github.com/hnsgate/hnsgate/internal/ops/containerd"
	"github.com/hnsgate/hnsgate/internal/profile"
	"github.com/hnsgate/hnsgate/internal/sys/text"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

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
		dirs := c.detect().Dirs
		if c.found = confdir.Find(c.profile, dirs.Conf, dirs.Bin); c.found.File.Path == "" && c.isOfConfig() {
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
		look.Verdicts = gate.Verdicts{gate.Named(gate.Fail(hnsready.Missing, seen, "raise --timeout, or lower --stable"),
			"stable", "")}
	}
	return look
}

// goneVerdicts are the checks of a teardown, which waits for things to be absent.
func goneVerdicts(r gate.Reading) gate.Verdicts {
	stillThere := func(check hnsready.Check, seen string) gate.Verdicts {
		return gate.Verdicts{gate.Named(gate.Fail(hnsready.Mismatch, seen, "check that the step which removes it has run"),
			check, "")}
	}
	unknown := func(check hnsready.Check, seen string) gate.Verdicts {
		return gate.Verdicts{gate.Named(gate.Fail(hnsready.Unreadable, seen, "try again"), check, "")}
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

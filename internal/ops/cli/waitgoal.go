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
	// maxGap is the longest time from one look to the next that still counts as watching without a break.
	maxGap = 3 * time.Second
)

// goal is what a script waits for. The zero goal is that all of ADD's checks pass.
type goal struct {
	// network narrows the wait to the checks of this network.
	network string
	// ip must be on the network's adapter. Without a network, the wait is only for this IP, on any adapter.
	ip netip.Prefix
	// gone turns the wait around: the network must not exist, and no adapter may have the IP.
	gone bool
	// stable is how long all that must have been true.
	stable time.Duration
}

// isWholeConfig reports whether the wait is for all that the node's CNI config needs.
func (g goal) isWholeConfig() bool { return g.network == "" && !g.ip.IsValid() }

// scriptWaiter waits for a goal. It makes every look itself, and relies on no pod's.
type scriptWaiter struct {
	goal
	machine gate.Machine
	profile profile.Profile
	detect  func() containerd.Runtime

	// found is the node's CNI config, once there is one.
	found confdir.Found
	// The looks from firstPass to lastPass have passed without a break, and all found the network networkID.
	firstPass, lastPass time.Time
	networkID           string
}

// await returns how the wait has ended. It calls progress whenever the verdict names another check.
// Its error is the fault of a bad readiness block, which waiting does not fix.
func (w *scriptWaiter) await(
	ctx context.Context, timeout time.Duration, progress func(hnsready.Verdict),
) (gate.Outcome, error) {
	// A script's timeout cuts off even a look that is getting answers.
	ctx, cancel := context.WithTimeout(ctx, timeout+2*quickRead)
	defer cancel()
	var shown hnsready.Check
	var configErr error
	waiter := gate.Waiter{Began: time.Now(), Timeout: timeout}
	waiter.Look = func(ctx context.Context, limits gate.Limits) gate.Look {
		limits.PerRead = quickRead
		look := w.look(ctx, limits)
		look = w.requireStable(look)
		if w.found.Fault != nil && w.isWholeConfig() {
			configErr = fmt.Errorf("%s: %w", w.found.File.Path, w.found.Fault)
			// A failed look and an ended context end the wait at once.
			cancel()
			return gate.Look{Verdicts: gate.Verdicts{{State: hnsready.Fails}}}
		}
		if v := look.Verdict(); !v.Ready() && v.Check != shown {
			shown = v.Check
			progress(v)
		}
		return look
	}
	outcome := waiter.Wait(ctx)
	return outcome, configErr
}

// look runs the goal's checks once.
func (w *scriptWaiter) look(ctx context.Context, limits gate.Limits) gate.Look {
	// A script may run before the distribution has written its config, so look for that until it is there.
	if w.found.File.Path == "" {
		runtime := w.detect()
		w.found = confdir.Find(w.profile, runtime.Conf, runtime.BinDirs()...)
		if w.found.File.Path == "" && w.isWholeConfig() {
			return gate.Look{Verdicts: gate.Verdicts{confdir.NoConfig(w.profile, runtime.Conf)}}
		}
	}

	var look gate.Look
	if w.isWholeConfig() {
		_, look = w.found.Look(ctx, w.machine, limits)
	} else {
		look = gate.Subject{Machine: w.machine, Needs: w.needs(ctx)}.Look(ctx, limits)
	}
	switch {
	case w.gone:
		look.Verdicts = goneVerdicts(look.Reading)
	case w.isWholeConfig() || look.Reading.Needs.Boot:
		// Pods rely on what is recorded, so only a look that checks as much as theirs may be.
		gate.Record(ctx, w.machine, look)
	}
	// That pods are let through does not make the node ready, so a script goes on waiting.
	if fault := look.Fault(); look.Ready() && fault.Failed() {
		look.Verdicts = gate.Verdicts{fault}
	}
	return look
}

// needs returns what --network and --ip ask for. The node's config counts only if it is about that very network.
func (w *scriptWaiter) needs(ctx context.Context) gate.Needs {
	// If the source cannot be read, Follow returns the entry's own copy, which must do.
	followed, _ := w.found.Follow(ctx, quickRead)
	needs := followed.Needs()
	if w.gone || w.network == "" || needs.Network != w.network {
		needs = gate.Needs{Network: w.network}
	}
	needs.Link = w.network
	if w.ip.IsValid() {
		needs.NodeIP = w.ip
		needs.NodeIPGiven = true
	}
	// The wait is only for the network, and not for files or the real plugin.
	needs.Files = nil
	needs.SubnetFile = ""
	needs.NodenameFile = ""
	needs.Plugin = ""
	return needs
}

// requireStable fails a look that passes, unless such looks have covered the whole time of --stable.
func (w *scriptWaiter) requireStable(look gate.Look) gate.Look {
	if !look.Ready() {
		w.lastPass = time.Time{}
		return look
	}
	networkID := look.Reading.PodNetwork().ID
	if time.Since(w.lastPass) > maxGap || networkID != w.networkID {
		w.firstPass = time.Now()
		w.networkID = networkID
	}
	w.lastPass = time.Now()
	if time.Since(w.firstPass) < w.stable {
		seen := fmt.Sprintf("the checks pass now, but have not yet been seen to pass for %s without a break", w.stable)
		look.Verdicts = oneFailure("stable", hnsready.Missing, seen, "raise --timeout, or lower --stable")
	}
	return look
}

// oneFailure returns the verdicts of a look in which only this check was run, and failed.
func oneFailure(check hnsready.Check, reason hnsready.Reason, seen, remedy string) gate.Verdicts {
	return gate.Verdicts{gate.Named(hnsready.Fail(reason, seen, remedy), check, "")}
}

// goneVerdicts returns what is still there of the network and the IP, or nil if both are known to be absent.
func goneVerdicts(r gate.Reading) gate.Verdicts {
	stillThere := func(check hnsready.Check, seen string) gate.Verdicts {
		return oneFailure(check, hnsready.Mismatch, seen, "check that the step which removes it has run")
	}
	unknown := func(check hnsready.Check, seen string) gate.Verdicts {
		return oneFailure(check, hnsready.Unreadable, seen, "try again")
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

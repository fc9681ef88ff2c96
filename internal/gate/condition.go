package gate

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"time"

	"github.com/hnsgate/hnsgate/internal/containerd"
	"github.com/hnsgate/hnsgate/internal/profile"
	"github.com/hnsgate/hnsgate/internal/sys/text"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// Condition is what a script waits for: by default all of ADD's checks.
type Condition struct {
	Machine Machine
	Profile profile.Profile
	Given   containerd.Dirs // the folders that are not to be detected
	Network string          // only this network
	IP      netip.Prefix    // on the bound adapter; without Network only this, on any adapter
	// Gone waits for the opposite: the network does not exist, and no adapter has the IP.
	Gone bool
	// Stable is how long the condition must have been met, in every look.
	Stable time.Duration
}

// Await waits for the condition, and calls progress whenever the verdict names another check.
// It fails only on a bad readiness block, which waiting does not fix.
func (c Condition) Await(ctx context.Context, timeout time.Duration, progress func(hnsready.Verdict)) (Outcome, error) {
	// A script's timeout cuts off even a look that is getting answers.
	ctx, cancel := context.WithTimeout(ctx, timeout+2*LookLimit)
	defer cancel()
	var (
		subject *Subject
		fault   error
		since   time.Time // when the looks began to pass
	)
	w := Waiter{Machine: c.Machine, Began: time.Now(), Timeout: timeout, Limits: PerQuery(cmp.Or(timeout, LookLimit))}
	w.Look = func(ctx context.Context, limits Limits) Look {
		if subject == nil { // a script may run before the distribution has written its config
			dirs := containerd.Detect(c.Machine, c.Given).Dirs
			subject, fault = c.subject(ctx, dirs)
			if fault != nil {
				cancel()
			}
			if subject == nil {
				return Look{Verdicts: hnsready.Verdicts{NoConfig(c.Profile, dirs.Conf)}}
			}
		}
		look := subject.Look(ctx, limits)
		if c.Gone {
			look.Verdicts = goneVerdicts(look.Reading)
		} else if c.Network == "" || look.Reading.Needs.Boot { // record only a look that checks as much as ADD does
			Record(ctx, c.Machine, look.Reading)
		}
		if !look.Ready() {
			since = time.Time{}
			return look
		}
		since = cmp.Or(since, time.Now())
		if time.Since(since) < c.Stable {
			seen := fmt.Sprintf("the checks pass now, but have not yet passed for %s without a break", c.Stable)
			tooShort := hnsready.Fail(hnsready.Missing, seen, "raise --timeout, or lower --stable")
			look.Verdicts = hnsready.Verdicts{named("stable", tooShort)}
		}
		return look
	}
	w.NotReady = func(look Look, isNew bool) {
		if isNew && fault == nil {
			progress(look.Verdict())
		}
	}
	outcome := w.Wait(ctx)
	return outcome, fault
}

func named(check hnsready.Check, v hnsready.Verdict) hnsready.Verdict {
	v.Check = check
	return v
}

// subject is nil while there is no config to take the checks from.
func (c Condition) subject(ctx context.Context, dirs containerd.Dirs) (*Subject, error) {
	found := Find(c.Machine, c.Profile, dirs)
	if c.Network == "" && !c.IP.IsValid() {
		if found.Fault != nil {
			return nil, fmt.Errorf("%s: %w", found.File.Path, found.Fault)
		} else if found.File.Path == "" {
			return nil, nil
		}
		return &found.Subject, nil
	}
	followed, _ := found.Follow(ctx, LookLimit)
	needs := followed.Needs
	// What the node's config says applies only if it is about that very network.
	if c.Gone || c.Network == "" || needs.Network != c.Network {
		needs = profile.Needs{Network: c.Network}
	}
	needs.Link, needs.Files, needs.SubnetFile, needs.NodenameFile, needs.Plugin = c.Network, nil, "", "", ""
	if c.IP.IsValid() {
		needs.NodeIP, needs.NodeIPGiven = c.IP, true
	}
	return &Subject{Machine: c.Machine, Needs: needs, BinDirs: found.BinDirs}, nil
}

// goneVerdicts are the checks of a teardown, which waits for things to be absent.
func goneVerdicts(r Reading) hnsready.Verdicts {
	stillThere := func(check hnsready.Check, seen string) hnsready.Verdicts {
		return hnsready.Verdicts{named(check,
			hnsready.Fail(hnsready.Mismatch, seen, "check that the step which removes it has run"))}
	}
	owners, _ := hnsready.AdaptersWith(r.Network.Adapters.Value, r.Needs.NodeIP)
	switch {
	case r.Network.Networks.Fault != nil:
		return Judge(r)
	case r.PodNetwork().Name != "":
		return stillThere(hnsready.CheckNetwork, "HNS network "+r.Needs.Network+" still exists")
	case r.Network.Adapters.Fault != nil:
		return hnsready.Verdicts{named(hnsready.CheckNodeIP, unread("listing the adapters", r.Network.Adapters.Fault))}
	case r.usesLink() && r.link().Name != "":
		return stillThere(hnsready.CheckNetwork, "link "+r.Needs.Link+" still exists")
	case len(owners) > 0:
		return stillThere(hnsready.CheckNodeIP, owners[0].Name+" still has "+text.Address(r.Needs.NodeIP))
	}
	return nil
}

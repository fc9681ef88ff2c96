package wait

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"time"

	"github.com/hnsgate/hnsgate/internal/check"
	"github.com/hnsgate/hnsgate/internal/containerd"
	"github.com/hnsgate/hnsgate/internal/host"
	"github.com/hnsgate/hnsgate/internal/profile"
)

// Condition is what a script waits for: by default all of ADD's checks.
type Condition struct {
	Machine host.Machine
	Profile profile.Profile
	Given   containerd.Dirs // the folders that are not to be detected
	Network string          // only this network
	IP      netip.Prefix    // on the bound adapter; without Network only this, on any adapter
	// Gone turns it round: the network does not exist, and no adapter holds the IP.
	Gone bool
	// Stable is how long it must have held, in every look.
	Stable time.Duration
}

// Await waits for the condition, and calls progress whenever the verdict names another check.
// It fails only on a bad readiness block, which no waiting mends.
func (c Condition) Await(ctx context.Context, timeout time.Duration, progress func(check.Result)) (Outcome, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout+2*check.LookLimit) // a script's timeout cuts off even a look that is getting answers
	defer cancel()
	var (
		subject check.Subject
		fault   error
		since   time.Time // when the looks began to pass
	)
	look := func(ctx context.Context, limits check.Limits) *check.Look {
		if subject.Checks == nil { // a script may run before the distribution has written its config
			dirs := containerd.Detect(c.Machine, c.Given).Dirs
			if subject, fault = c.subject(ctx, dirs); fault != nil {
				cancel()
			}
			if subject.Checks == nil {
				return check.Subject{Machine: c.Machine, Profile: c.Profile}.NoConfig(dirs.Conf)
			}
		}
		look := subject.Look(ctx, limits)
		if !look.Ready() {
			since = time.Time{}
		} else if since = cmp.Or(since, time.Now()); time.Since(since) < c.Stable {
			r := check.Fail(check.Missing, fmt.Sprintf("it holds, but has not yet done so for %s", c.Stable), "give it more time")
			r.Check = "stable"
			return subject.LookWith(r)
		}
		return look
	}
	record := func(look *check.Look) {
		if c.Network == "" || look.Needs.Boot { // a look at less than ADD needs is no pass
			look.Record(ctx)
		}
	}
	outcome := Until(ctx, Request{Look: look, Began: time.Now(), Timeout: timeout, NotReady: func(look *check.Look, isNew bool) {
		if record(look); isNew && fault == nil {
			progress(look.Verdict())
		}
	}})
	record(outcome.Look)
	return outcome, fault
}

// subject has no checks while there is no config to take them from.
func (c Condition) subject(ctx context.Context, dirs containerd.Dirs) (s check.Subject, err error) {
	if c.Gone {
		return check.Subject{Machine: c.Machine, Checks: check.Gone, Needs: profile.Needs{Network: c.Network, Link: c.Network, NodeIP: c.IP}}, nil
	}
	found := check.Find(c.Machine, c.Profile, dirs)
	if c.Network == "" && !c.IP.IsValid() {
		if found.Fault != nil {
			return s, fmt.Errorf("%s: %w", found.File.Path, found.Fault)
		} else if found.File.Path == "" {
			return s, nil
		}
		return found.Subject, nil
	}
	ctx, cancel := context.WithTimeout(ctx, check.LookLimit)
	defer cancel()
	// What the node's config says applies only if it is about that very network.
	if s, _ = found.Follow(ctx); c.Network == "" || s.Needs.Network != c.Network {
		s.Needs = profile.Needs{Network: c.Network}
	}
	s.Checks, s.Needs.Link = check.OfTheNetwork(), c.Network
	if c.IP.IsValid() {
		s.Needs.NodeIP, s.Needs.NodeIPGiven = c.IP, true
	}
	return s, nil
}

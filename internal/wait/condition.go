package wait

import (
	"context"
	"fmt"
	"net/netip"
	"time"

	"github.com/hnsgate/hnsgate/internal/check"
	"github.com/hnsgate/hnsgate/internal/host"
	"github.com/hnsgate/hnsgate/internal/netconf"
	"github.com/hnsgate/hnsgate/internal/profile"
)

// Condition is what a script waits for: by default all of ADD's checks.
type Condition struct {
	Machine host.Machine
	Profile profile.Profile
	Given   netconf.Dirs // the folders that are not to be detected
	Network string       // only this network
	IP      netip.Prefix // on the bound adapter; without Network only this, on any adapter
}

// Await waits for the condition, and calls progress whenever the verdict names another check.
// It fails only on a bad readiness block, which no waiting mends.
func (c Condition) Await(ctx context.Context, timeout time.Duration, progress func(check.Result)) (Outcome, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var (
		subject check.Subject
		fault   error
	)
	look := func(ctx context.Context, limits check.Limits) *check.Look {
		if subject.Checks == nil { // a script may run before the distribution has written its config
			dirs := netconf.Detect(c.Given)
			if subject, fault = c.subject(ctx, dirs); fault != nil {
				cancel()
			}
			if subject.Checks == nil {
				return c.noConfig(dirs)
			}
		}
		return subject.Look(ctx, limits)
	}
	outcome := Until(ctx, Request{Look: look, Began: time.Now(), Timeout: timeout, NotReady: func(look *check.Look, isNew bool) {
		if look.Record(ctx); isNew && fault == nil {
			progress(look.Verdict())
		}
	}})
	outcome.Record(ctx)
	return outcome, fault
}

// subject has no checks while there is no config to take them from.
func (c Condition) subject(ctx context.Context, dirs netconf.Dirs) (s check.Subject, err error) {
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

func (c Condition) noConfig(dirs netconf.Dirs) *check.Look {
	r := check.Fail(check.Missing, fmt.Sprintf("there is no usable config for %s in %s", c.Profile.Plugins[0], dirs.Conf), "run doctor, or pass --conf-dir or --network")
	r.Check = check.Source
	return check.Subject{Machine: c.Machine, Needs: profile.Needs{Files: []string{dirs.Conf}}}.LookWith(r)
}

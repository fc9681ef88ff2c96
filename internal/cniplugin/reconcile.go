package cniplugin

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"time"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/eventlog"
	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/internal/install"
	"github.com/hnsgate/hnsgate/internal/netconf"
	"github.com/hnsgate/hnsgate/internal/sys/files"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

const (
	// folderTimeout is how long a call waits for the config folder, and then again for the lock on it.
	folderTimeout = 2 * time.Second
	// reloadWindow is how long after a change of our config the runtime may still be using
	// the old one. If a difference lasts longer, another try would not help.
	reloadWindow = 10 * time.Second
)

// reconcileConfig makes the installed config match what containerd would load without it.
// It fails a pod that can get that config only after the runtime has reloaded.
// If the folder cannot be written, this call follows the new source as far as it can.
func (c *call) reconcileConfig(ctx context.Context, timeout time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	plan := c.plan(ctx)
	defer c.follow(plan)

	if !plan.IsActive || len(plan.Steps) == 0 {
		if c.isOutdated(plan) {
			return retryAfterReload("hnsgate's config has just changed")
		}
		return nil
	}
	done, err := c.applyLocked(ctx)
	if err != nil {
		c.log.Add(eventlog.Warning, hnsready.Verdict{Check: gate.Source, Seen: err.Error()}, 0)
		return nil
	}
	if isWithdrawn := plan.Settings == nil; isWithdrawn || c.runtimeMustReload(plan) {
		return retryAfterReload(cmp.Or(done, "another call has just updated hnsgate's config"))
	}
	return nil
}

func retryAfterReload(why string) error {
	return tryAgain(hnsready.Verdict{
		Check: gate.Source, Seen: why, Remedy: "the pod starts once the runtime has reloaded its config",
	})
}

// plan asks what install would make of the source's folder. It is zero without a source, or if that cannot be read.
func (c *call) plan(ctx context.Context) install.Plan {
	source := c.subject.Config.Source
	if source == "" {
		return install.Plan{}
	}
	plan, _ := answer.Within(ctx, folderTimeout, func() (install.Plan, error) {
		plan, _ := install.PlanFollowing(c.Profile, filepath.Dir(source)) // a refusal is in the steps
		return plan, nil
	})
	return plan
}

// applyLocked returns the first change that it made, for the pod's event.
func (c *call) applyLocked(ctx context.Context) (done string, err error) {
	unlock, err := install.Lock(ctx, c.Machine, folderTimeout)
	if err != nil {
		return "", err
	}
	defer unlock()
	plan := c.plan(ctx) // another process may have been first
	if !plan.IsActive {
		return "", nil
	}
	apply := func() (struct{}, error) { return struct{}{}, plan.Apply(func(install.Step) {}) }
	if _, err := answer.Within(ctx, folderTimeout, apply); err != nil {
		return "", err
	}
	for _, step := range plan.Steps {
		done = cmp.Or(done, "hnsgate had to "+step.Description)
		c.log.Add(eventlog.Reconciled, hnsready.Verdict{Check: gate.Source, Seen: step.Description}, 0)
	}
	return done, nil
}

// runtimeMustReload reports whether the call lacks something of the plan's source that only the runtime can supply.
// The rest of the entry is read from the source at each call.
func (c *call) runtimeMustReload(plan install.Plan) bool {
	index := c.Profile.WrappableIn(plan.Source)
	chain := netconf.ChainOf(plan.Source, index)
	if len(plan.Steps) == 0 { // a config of the first release is up to date without one
		chain = plan.Ours.Entries[plan.Ours.Index].Get(netconf.ChainKey)
	}
	return !c.subject.Config.IsLoadedFrom(plan.Source, index, chain)
}

// isOutdated reports whether the runtime made this call from a config that another
// process has since rewritten or withdrawn.
func (c *call) isOutdated(plan install.Plan) bool {
	changedRecently := func(path string) bool {
		info, err := os.Stat(path)
		return err == nil && files.WrittenSince(info.ModTime(), c.began.Add(-reloadWindow))
	}
	if plan.IsActive {
		return plan.Settings != nil && c.runtimeMustReload(plan) && changedRecently(plan.Ours.Path)
	}
	ownSource := c.subject.Config.Source
	oursIsAbsent := plan.Ours.Path == ""
	if !oursIsAbsent || !c.isAnotherCNIs(plan.Source) || !changedRecently(filepath.Dir(ownSource)) {
		return false
	}
	// Either ours has just been withdrawn, or this call is of a config that somebody keeps
	// in another folder. That one still has a source that we can wrap.
	file, err := netconf.LoadFile(ownSource)
	return err != nil || c.Profile.WrappableIn(file) < 0
}

func (c *call) isAnotherCNIs(f netconf.File) bool {
	return f.Path != "" && c.Profile.WrappableIn(f) < 0 && c.Profile.WrapperIn(f) < 0
}

// follow points this call at the config that containerd would load without ours.
// Another CNI's plugin is run with no checks.
func (c *call) follow(plan install.Plan) {
	source, conf := plan.Source, c.subject.Config
	canBeWrapped, mustChange := plan.Settings != nil, len(plan.Steps) > 0
	if !plan.IsActive || source.Path == "" || !canBeWrapped && !mustChange {
		return
	}
	conf.Source, conf.Entry = source.Path, conf.Entry.WithText("name", source.Top.Text("name"))
	if c.isAnotherCNIs(source) {
		conf.Plugin, conf.Skip = netconf.Type(source.Entries[0]), gate.Skippable()
	} else if i := c.Profile.WrappableIn(source); i >= 0 {
		if plugin := netconf.Type(source.Entries[i]); plugin != netconf.PluginName(conf.Plugin) {
			conf.Plugin = plugin
		}
	}
	c.subject = c.subject.With(conf).AlsoSkipping(plan.Skip)
}

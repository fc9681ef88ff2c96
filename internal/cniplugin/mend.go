package cniplugin

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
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
	// mendLimit is how long a call waits for the config folder, and then again for the lock on it.
	mendLimit = 2 * time.Second
	// reloadWindow is how long after a change of our config the runtime may still be using
	// the old one. A difference that lasts longer is not mended by another try.
	reloadWindow = 10 * time.Second
)

// isInStep reports whether the call's source is the config that containerd would load without
// ours, and the call's entry is what install makes of it. The source is kept for the look.
func (c *call) isInStep(ctx context.Context) bool {
	conf, p := c.subject.Config, c.Profile
	c.subject.Source = nil
	if conf.Source == "" {
		return true
	}
	source, err := answer.Within(ctx, mendLimit, func() (netconf.File, error) {
		paths, err := netconf.List(filepath.Dir(conf.Source))
		theirs := slices.DeleteFunc(paths, netconf.IsOwn)
		if err != nil || len(theirs) == 0 || !files.SamePath(theirs[0], conf.Source) {
			return netconf.File{}, err
		}
		return netconf.LoadFile(conf.Source)
	})
	index := p.WrappableIn(source)
	if err != nil || index < 0 || p.WrapperIn(source) >= 0 || !conf.Mirrors(source, index) {
		return false
	}
	c.subject.Source = &source
	return true
}

// keepInStep plans nothing where nothing has changed. For its error see mend.
func (c *call) keepInStep(ctx context.Context, limit time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	if c.isInStep(ctx) {
		return nil
	}
	return c.mend(ctx)
}

// followSource is keepInStep for a verb that changes nothing.
func (c *call) followSource(ctx context.Context) {
	if !c.isInStep(ctx) {
		c.followPlan(c.plan(ctx))
	}
}

// plan asks what install would make of the folder of the source. It is zero if that cannot be read.
func (c *call) plan(ctx context.Context) install.Plan {
	source := c.subject.Config.Source
	plan, _ := answer.Within(ctx, mendLimit, func() (install.Plan, error) {
		plan, _ := install.PlanFollowing(c.Profile, filepath.Dir(source)) // a refusal is in the steps
		return plan, nil
	})
	return plan
}

// mend brings the installed config in step with what containerd would load without it.
// The error is for a pod that can get that only after the runtime has reloaded.
// If the folder cannot be written, this call follows the new source as far as it can.
func (c *call) mend(ctx context.Context) error {
	var reload string
	plan := c.plan(ctx)
	if plan.IsActive && len(plan.Steps) > 0 {
		done, err := c.applyLocked(ctx)
		if err != nil {
			c.log.Add(eventlog.Warning, hnsready.Verdict{Check: gate.Source, Seen: err.Error()}, 0)
		} else if isWithdrawn := plan.Settings == nil; isWithdrawn || c.runtimeMustReread(plan) {
			reload = cmp.Or(done, "another call has just brought hnsgate's config in step")
		}
	} else if c.isOutdated(plan) {
		reload = "hnsgate's config has just changed"
	}
	c.followPlan(plan)
	if reload == "" {
		return nil
	}
	return tryAgain(hnsready.Verdict{Check: gate.Source, Seen: reload,
		Remedy: "the pod starts once the runtime has reloaded its config"})
}

func (c *call) applyLocked(ctx context.Context) (done string, err error) {
	unlock, err := install.Lock(ctx, c.Machine, mendLimit)
	if err != nil {
		return "", err
	}
	defer unlock()
	plan := c.plan(ctx) // another process may have been first
	if !plan.IsActive {
		return "", nil
	}
	apply := func() (struct{}, error) { return struct{}{}, plan.Apply(func(install.Step) {}) }
	if _, err := answer.Within(ctx, mendLimit, apply); err != nil {
		return "", err
	}
	for _, step := range plan.Steps {
		done = cmp.Or(done, "hnsgate had to "+step.Description)
		c.log.Add(eventlog.Mended, hnsready.Verdict{Check: gate.Source, Seen: step.Description}, 0)
	}
	return done, nil
}

// runtimeMustReread reports whether the call lacks something of the plan's source that only the runtime can supply.
// The rest of the entry is read afresh from the source at each call.
func (c *call) runtimeMustReread(plan install.Plan) bool {
	index := c.Profile.WrappableIn(plan.Source)
	chain := netconf.ChainOf(plan.Source, index)
	if len(plan.Steps) == 0 { // a config of the first release is in step without one
		chain = plan.Ours.Entries[plan.Ours.Index].Get(netconf.ChainKey)
	}
	return !c.subject.Config.IsLoadedFrom(plan.Source, index, chain)
}

// isOutdated reports whether the runtime made this call from a config that another
// process has since rewritten or withdrawn.
func (c *call) isOutdated(plan install.Plan) bool {
	isRecent := func(path string) bool {
		info, err := os.Stat(path)
		return err == nil && files.WrittenSince(info.ModTime(), c.began.Add(-reloadWindow))
	}
	conf := c.subject.Config
	if plan.IsActive {
		return plan.Settings != nil && c.runtimeMustReread(plan) && isRecent(plan.Ours.Path)
	}
	isForeign := plan.Source.Path != "" && c.Profile.WrappableIn(plan.Source) < 0 && c.Profile.WrapperIn(plan.Source) < 0
	if plan.Ours.Path != "" || !isForeign || !isRecent(filepath.Dir(conf.Source)) {
		return false
	}
	// Another CNI's config comes first, and ours is not in the folder. Either ours has just been withdrawn, or
	// this call is of a config that somebody keeps in another folder. That one still has a source that we can wrap.
	file, err := netconf.LoadFile(conf.Source)
	return err != nil || c.Profile.WrappableIn(file) < 0
}

// followsAnother reports whether the call's source or name is not the one that containerd would use.
func (c *call) followsAnother(plan install.Plan) bool {
	conf := c.subject.Config
	return plan.Source.Path != "" &&
		(!files.SamePath(plan.Source.Path, conf.Source) || plan.Source.Top.Text("name") != conf.Entry.Text("name"))
}

// followPlan points this call at the config that containerd would load without ours.
// Another CNI's plugin is run with no checks.
func (c *call) followPlan(plan install.Plan) {
	source, conf := plan.Source, c.subject.Config
	if !plan.IsActive || source.Path == "" || len(plan.Steps) == 0 && (plan.Settings == nil || !c.followsAnother(plan)) {
		return
	}
	conf.Source, conf.Entry = source.Path, conf.Entry.WithText("name", source.Top.Text("name"))
	if i := c.Profile.WrappableIn(source); i >= 0 {
		conf.Plugin = netconf.Type(source.Entries[i])
	} else if c.Profile.WrapperIn(source) < 0 {
		conf.Plugin, conf.Skip = netconf.Type(source.Entries[0]), gate.Skippable()
	}
	c.subject = c.subject.With(conf)
}

package cniplugin

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"time"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/check"
	"github.com/hnsgate/hnsgate/internal/eventlog"
	"github.com/hnsgate/hnsgate/internal/files"
	"github.com/hnsgate/hnsgate/internal/install"
	"github.com/hnsgate/hnsgate/internal/jsonobj"
	"github.com/hnsgate/hnsgate/internal/netconf"
)

const (
	// mendLimit is how long a call waits for the config folder, and then again for the lock on it.
	mendLimit = 2 * time.Second
	// reloadWindow is how long after a change of our config the runtime may still be using
	// the old one. A difference that lasts longer is not mended by another try.
	reloadWindow = 10 * time.Second
)

// plan asks what install would make of the folder of the source. It is zero for a
// config without a source, and if the folder cannot be read.
func (c *call) plan(ctx context.Context) install.Plan {
	source := c.subject.Config.Source
	if source == "" {
		return install.Plan{}
	}
	ctx, cancel := context.WithTimeout(ctx, mendLimit)
	defer cancel()
	plan, _ := answer.Bounded(ctx, func() (install.Plan, error) {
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
		if err == nil {
			reload = cmp.Or(done, "another call has just brought hnsgate's config in step")
		} else {
			c.log.Add(eventlog.Warning, check.Result{Check: check.Source, Seen: err.Error()}, 0)
		}
	} else if c.isOutdated(plan) {
		reload = "hnsgate's config has just changed"
	}
	c.followPlan(plan)
	if reload == "" {
		return nil
	}
	return tryAgain(check.Result{Check: check.Source, Seen: reload, Remedy: "the pod starts once the runtime has reloaded its config"})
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
	ctx, cancel := context.WithTimeout(ctx, mendLimit)
	defer cancel()
	if _, err := answer.Bounded(ctx, func() (struct{}, error) { return struct{}{}, plan.Apply(func(install.Step) {}) }); err != nil {
		return "", err
	}
	for _, step := range plan.Steps {
		done = cmp.Or(done, "hnsgate had to "+step.Description)
		c.log.Add(eventlog.Mended, check.Result{Check: check.Source, Seen: step.Description}, 0)
	}
	return done, nil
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
		differs := func(key string) bool {
			return !jsonobj.Equal(plan.Ours.Entries[plan.Ours.Index].Get(key), conf.Entry.Get(key))
		}
		return (c.followsAnother(plan) || differs("capabilities") || differs(netconf.ChainKey)) && isRecent(plan.Ours.Path)
	}
	isForeign := plan.Source.Path != "" && c.Profile.WrappableIn(plan.Source) < 0 && c.Profile.WrapperIn(plan.Source) < 0
	if plan.Ours.Path != "" || !isForeign || !isRecent(filepath.Dir(conf.Source)) {
		return false
	}
	// Ours has been withdrawn, unless this config was written by hand elsewhere and its source is sound.
	file, err := netconf.LoadFile(conf.Source)
	return err != nil || c.Profile.WrappableIn(file) < 0
}

// followsAnother reports whether the call's source or name is not the one that containerd would use.
func (c *call) followsAnother(plan install.Plan) bool {
	conf := c.subject.Config
	return plan.Source.Path != "" && (!files.SamePath(plan.Source.Path, conf.Source) || plan.Source.Top.Text("name") != conf.Entry.Text("name"))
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
		conf.Plugin, conf.Skip = netconf.Type(source.Entries[0]), check.Skippable()
	}
	c.subject = c.subject.With(conf)
}

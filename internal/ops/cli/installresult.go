package cli

import (
	"context"
	"fmt"
	"net/netip"

	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/internal/ops/confdir"
	"github.com/hnsgate/hnsgate/internal/ops/doctor"
	"github.com/hnsgate/hnsgate/internal/ops/install"
)

// This file has what install says about the node that it leaves, and whether it then fails.

// sayRisks warns of what the operator may not expect of these settings.
func (i *installation) sayRisks(plan install.Plan) {
	s := i.in.Settings
	if notice := confdir.SkipNotice(s.Gate().Skip); notice != "" {
		i.say(notice)
	}
	if err := doctor.CheckSkip(s.Gate().Skip); err != nil {
		i.say("warning: " + err.Error())
	}
	if fault := i.in.Runtime.Fault; fault != nil {
		i.say("warning: the runtime's config cannot be read, so the folders may be wrong: " + fault.Text)
	}
	if i.service != nil && !s.HasService() && !i.hasOtherWatcher() {
		i.say("warning: without a watcher nothing follows a change of the CNI config, or " +
			"puts back a binary that an upgrade has taken away: every pod then fails until you run install again")
	}
	if i.hasOtherWatcher() && plan.Binary != "" && !i.in.Self.IsAt(plan.Binary) {
		i.say(fmt.Sprintf("warning: %s keeps its own version installed, %s, until you stop it", i.other, i.other.Version))
	}
}

// conclude says how the plan has left the node, and fails if that is not as it was asked to be.
func (i *installation) conclude(ctx context.Context, plan install.Plan, failure error) error {
	if err := i.unmet(plan, failure); err != nil {
		return err
	}
	if failure != nil {
		i.say("warning: " + failure.Error())
	} else if plan.Problem != nil {
		i.say("warning: " + plan.Problem.Error())
	}
	if i.dryRun || plan.State == install.WrappedByHand {
		return nil
	}
	if found := i.find(plan.Runtime); found.Wrapped {
		i.lookAfterInstall(ctx, found)
	}
	i.say(modeNotice(i.in.Settings))
	return nil
}

// unmet returns why the node is not as it was asked to be, or nil if it is.
func (i *installation) unmet(plan install.Plan, failure error) error {
	if plan.State == install.WrappedByHand && i.asked.IsOn("observe") {
		if edit := i.in.EditToObserve(plan.Source); edit != "" {
			return fmt.Errorf("pods are still held, as hnsgate never changes a config that you have wrapped: %s", edit)
		}
	}
	// All that the off switch promises is that our config holds no pod.
	hadConfig := plan.Ours.Path != ""
	isOff := i.asked.IsOn("observe") && i.onlyObserves()
	if hadConfig && isOff {
		return nil
	}
	if failure != nil {
		return failure
	}

	var settingsApply bool
	switch plan.State {
	case install.CanWrap, install.AwaitsSource:
		settingsApply = true
	case install.WrappedByHand:
		settingsApply = isOff || !i.isGiven("enforce", "timeout", "node-ip", "interface", "skip")
	case install.Keep:
		settingsApply = hadConfig
	case install.Withdraw:
		settingsApply = false
	}
	if !settingsApply {
		return fmt.Errorf("the settings are stored, but do not apply: %w", plan.Problem)
	}
	return nil
}

// onlyObserves reports whether no folder has a config that holds pods for longer than the settings say.
func (i *installation) onlyObserves() bool {
	for _, dir := range i.in.ConfDirs() {
		found := confdir.Find(i.profile, dir, i.in.Runtime.BinDirs()...)
		observes := found.DelegateOnTimeout && found.Timeout == i.in.Settings.Gate().Timeout
		if found.Wrapped && !observes {
			return false
		}
	}
	return true
}

func modeNotice(s install.Settings) string {
	timeout := s.Gate().Timeout
	if s.Mode == install.Enforce {
		return fmt.Sprintf("mode enforce: a new pod is held until the network is ready, for up to %s at each try", timeout)
	}
	notice := "mode observe: no pod is held, and the log shows which would have been"
	if timeout > 0 {
		notice = fmt.Sprintf("mode observe: a new pod is held for up to %s, and then starts even if a check fails", timeout)
	}
	if s.Repair {
		notice += "; repair stays on and restarts pods, until install --repair=false"
	}
	return notice
}

// lookAfterInstall records today's network, which on a drained node no pod would
// before the next reboot, and warns of a flag that does not fit the node.
func (c *command) lookAfterInstall(ctx context.Context, found confdir.Found) {
	_, look := found.Look(ctx, c.machine, gate.PerRead(quickRead))
	gate.Record(ctx, c.machine, look)

	namesAdapter := found.Interface != "" || found.NodeIP.IsValid()
	if !look.Verdict().Failed() || !namesAdapter {
		return
	}
	found.Interface = ""
	found.NodeIP = netip.Prefix{}
	_, without := found.Look(ctx, c.machine, gate.Limits{PerRead: quickRead})
	if without.Ready() {
		c.say(fmt.Sprintf("warning: only --interface or --node-ip keeps this node from being ready, so check its value: %s",
			look.Verdict()))
	}
}

package gate

import (
	"context"
	"slices"
)

// reader runs the checks of one look. Each fills in its part of the Reading when its turn comes.
// Without a machine nothing is read, and the checks judge what is there.
type reader struct {
	Reading
	machine  Machine
	limits   Limits
	turn     turn
	verdicts Verdicts
}

// Judge runs the checks on what was read. It reads nothing, and gives the same on every system.
func Judge(reading Reading) Look {
	r := &reader{Reading: reading, limits: Limits{PastFailures: true}}
	r.run(context.Background())
	return r.look()
}

// run runs the checks in their order, until one holds the pod and the limits say to stop there.
func (r *reader) run(ctx context.Context) {
	first := ofFiles
	if r.UsesLink() {
		first = slices.Concat(ofFiles, ofLink)
	}
	for _, c := range first {
		r.runOwn(ctx, c)
		if r.hasToStop() {
			return
		}
	}
	for v := range r.want().Verdicts(ctx, r) {
		r.verdicts = append(r.verdicts, v)
		if r.hasToStop() {
			return
		}
	}
	r.runOwn(ctx, ofPlugin)
}

// runOwn adds the verdict of one of the gate's own checks, unless that is skipped or has nothing to examine.
func (r *reader) runOwn(ctx context.Context, c check) {
	isSkipped := r.Needs.Skips(c.name)
	// The subnet check needs the lease in subnet.env, even if the file's own check is skipped.
	isNeeded := !isSkipped || c.name == CheckSubnetFile
	if isNeeded && c.read != nil && r.machine != nil {
		c.read(r, ctx)
	}
	if isSkipped {
		return
	}
	if v := c.judge(r.Reading); v.Seen != "" {
		r.verdicts = append(r.verdicts, Named(v, c.name, c.expected))
	}
}

// hasToStop reports whether the latest verdict ends the look.
func (r *reader) hasToStop() bool {
	if len(r.verdicts) == 0 {
		return false
	}
	latest := r.verdicts[len(r.verdicts)-1]
	if !latest.Failed() || !r.limits.stopsAt(latest.Check) {
		return false
	}
	isWaived := Decide(r.look(), Progress{}).Waived.Of(latest.Check).Check != ""
	return !isWaived
}

// look returns what has been read and judged so far.
func (r *reader) look() Look {
	return Look{Verdicts: r.verdicts, Reading: r.Reading, turn: r.turn}
}

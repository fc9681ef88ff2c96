package hnsready

import (
	"context"
	"slices"
	"time"

	"github.com/hnsgate/hnsgate/internal/answer"
)

// Look runs the checks once on this machine. It returns the first verdict that does not pass, or else one that passes.
func Look(ctx context.Context, want Want) Verdict {
	v, _ := lookOnce(ctx, want)
	return v
}

// lookOnce returns what Look does, and the checks that have passed on the way.
func lookOnce(ctx context.Context, want Want) (result Verdict, passed []Check) {
	if want.isEmpty() {
		v := Fail(Invalid, "neither a network nor an address is named", "set Want.Network or Want.NodeIP")
		v.Check = CheckNodeIP
		return v, nil
	}
	for v := range want.Verdicts(ctx, thisMachine) {
		if !v.Ready() {
			return v, passed
		}
		passed = append(passed, v.Check)
	}
	return Verdict{State: Passes}, passed
}

// Wait looks until the network is ready or ctx ends, and returns the last verdict.
// It fails at once if want names nothing to wait for.
//
// Wait passes a leftover: a network from before this boot, which looks healthy and
// which Calico's start-up is about to delete. Set [Want.Leftover] to refuse one.
func Wait(ctx context.Context, want Want) Verdict {
	var last Verdict
	for {
		began := time.Now()
		v, passed := lookOnce(ctx, want)
		took := time.Since(began)
		if v.Ready() || want.isEmpty() {
			return v
		}

		// The end of ctx cuts a query short. That says less than the failure before it,
		// unless that check has now passed, or its own query had enough time.
		hasHung := v.Check == last.Check && took >= answer.Hang
		failureStands := last.Failed() && !slices.Contains(passed, last.Check) && !hasHung
		if !v.Silent() || !failureStands {
			last = v
		}
		if !answer.Sleep(ctx, answer.PauseAfter(took)) {
			return last
		}
	}
}

// isEmpty reports whether w names nothing that could be checked.
func (w Want) isEmpty() bool {
	wantsAddress := w.NodeIP.IsValid() && !w.NodeIPIsHint
	return w.Network == "" && !wantsAddress
}

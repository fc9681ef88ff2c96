package gate

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"time"

	"github.com/hnsgate/hnsgate/pkg/hnsready"
	"github.com/hnsgate/hnsgate/pkg/textfile"
)

// steps is the order of a look. Each step adds the verdicts of the checks that apply.
var steps = []func(*look, context.Context){
	(*look).source,
	(*look).files,
	(*look).subnetFile,
	(*look).nodename,
	(*look).network, // hnsready's checks, from hns to endpoint
	(*look).plugin,
}

type look struct {
	gate   *Gate
	survey bool // go on after a failing check
	Report
}

func (g *Gate) look(ctx context.Context, survey bool) Report {
	l := look{gate: g, survey: survey, Report: Report{Config: g.Config, Needs: g.Config.Needs()}}
	for _, step := range steps {
		if step(&l, ctx); l.over() {
			break
		}
	}
	return l.Report
}

func (l *look) over() bool { return !l.survey && !l.Verdict().Ready() }

func (l *look) add(v hnsready.Verdict) {
	if !l.skips(v.Check) {
		l.Verdicts = append(l.Verdicts, v)
	}
}

func (l *look) skips(check hnsready.Check) bool { return slices.Contains(l.Config.Skip, check) }

// judge adds a verdict that holds unless err says what was seen instead.
func (l *look) judge(check hnsready.Check, expected, seen string, err error, remedy string) {
	v := hnsready.Verdict{Check: check, State: hnsready.Holds, Expected: expected, Seen: seen}
	if err != nil {
		v.State, v.Seen, v.Remedy, v.Err = hnsready.Fails, Plain(err), remedy, err
	}
	l.add(v)
}

// diskGrace lets a look still read its files after a hung HNS has used up its time.
const diskGrace = 100 * time.Millisecond

// bounded gives up on read, which cannot be cancelled, soon after ctx ends. A
// file can be on a share that hangs.
func bounded[T any](ctx context.Context, what string, read func() (T, error)) (T, error) {
	var (
		value, none T
		err         error
		done        = make(chan struct{})
	)
	go func() {
		defer close(done)
		value, err = read()
	}()
	select {
	case <-done:
		return value, err
	case <-ctx.Done():
	}
	select {
	case <-done:
		return value, err
	case <-time.After(diskGrace):
		return none, fmt.Errorf("reading %s got no answer: %w", what, ctx.Err())
	}
}

// Plain words an error about a file for an operator: the whole path first, and no
// system call or localized text for the common causes.
func Plain(err error) string {
	pathErr, ok := errors.AsType[*fs.PathError](err)
	if !ok {
		return err.Error()
	}
	path := whole(pathErr.Path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return path + " does not exist"
	case errors.Is(err, fs.ErrPermission):
		return path + ": access denied"
	case errors.Is(err, textfile.ErrNotRegular), errors.Is(err, textfile.ErrTooLarge):
		return fmt.Sprintf("%s %v", path, pathErr.Err)
	}
	return fmt.Sprintf("%s: %v", path, pathErr.Err)
}

// whole adds the drive letter that the default paths lack.
func whole(path string) string {
	if abs, err := filepath.Abs(path); err == nil {
		return abs
	}
	return path
}

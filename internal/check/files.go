package check

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/files"
	"github.com/hnsgate/hnsgate/pkg/subnetenv"
)

// fileResult holds, with seen, unless reading path ended in an error.
func fileResult(seen, path string, err error, ifAbsent Reason, remedy string) Result {
	reason := Invalid
	switch {
	case err == nil:
		return Hold(seen)
	case answer.IsSilence(err):
		return noAnswer("reading "+path, err, "its disk or share is hung or overloaded")
	case errors.Is(err, fs.ErrPermission):
		reason, remedy = Unreadable, "run as administrator"
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, subnetenv.ErrIncomplete):
		reason = ifAbsent
	}
	return Fail(reason, files.Describe(err), remedy)
}

// modTime is zero with an error, which also tells whether the file exists.
func modTime(ctx context.Context, path string) (time.Time, error) {
	info, err := answer.Bounded(ctx, func() (fs.FileInfo, error) { return os.Stat(path) })
	if err != nil {
		return time.Time{}, err
	}
	return info.ModTime(), nil
}

func (l *Look) source(ctx context.Context) Result {
	var err error
	l.Subject, err = l.Follow(ctx)
	return fileResult(l.Config.Source, l.Config.Source, err, Missing, "the distribution writes it at start-up: read its log").
		Expecting("a config with an entry of type %s", l.Config.Plugin)
}

func (l *Look) files(ctx context.Context) Result {
	for _, path := range l.Needs.Files {
		if _, err := modTime(ctx, path); err != nil {
			return fileResult("", path, err, Missing, "readiness.files lists it: see to whatever should write it")
		}
	}
	return Hold(strings.Join(l.Needs.Files, ", "))
}

func (l *Look) nodename(ctx context.Context) Result {
	path := files.Abs(l.Needs.NodenameFile)
	_, err := modTime(ctx, path)
	return fileResult(path, path, err, NotWritten, l.Needs.Agent.Name+" writes it at start-up: read its log")
}

func (l *Look) subnetFile(ctx context.Context) Result {
	path := files.Abs(l.Needs.SubnetFile)
	if l.Machine.HasHNS() { // only on Windows does flanneld write in place
		l.subnetFileTime, _ = modTime(ctx, path) // an error shows in the next line
	}
	env, err := answer.Bounded(ctx, func() (subnetenv.Env, error) { return subnetenv.Load(path) })
	outside, isOutside := errors.AsType[*subnetenv.OutsideError](err)
	if isOutside { // flannel accepts that, and no waiting mends it
		env, err = outside.Env, nil
	}
	r := fileResult(path, path, err, NotWritten, "flanneld writes it once its network is up: read its log")
	switch {
	case r.Reason == Invalid:
		r.Remedy = "delete it and restart flanneld, which writes it anew"
		return r
	case !r.Passes():
		return r
	case l.Machine.HasHNS() && !env.IPv4.Subnet.IsValid():
		return Fail(Invalid, path+" has no IPv4 subnet", "flannel's Windows plugin needs one: enable IPv4 in flannel's net-conf.json")
	case env.Quirk != "" && l.Config.GateOnly:
		return Fail(Invalid, fmt.Sprintf("flannel would reject or misread %s: %s", path, env.Quirk),
			"restart flanneld, which writes it anew, or drop gateOnly so that flannel gets a clean copy")
	case isOutside:
		r = Warn(Mismatch, fmt.Sprintf("%s: the lease %v, so routes and NAT treat this node's pods as outside the cluster", path, outside),
			"set Network in flannel's net-conf.json to the cluster's pod CIDR")
	case env.Quirk != "":
		r = Warn(Invalid, path+": "+env.Quirk, "the wrapper hands flannel a clean copy; restart flanneld to have the file written anew")
	}
	l.Env, l.Needs.Subnet = env, env.IPv4.Subnet
	return r
}

func (l *Look) plugin(ctx context.Context) Result {
	var err error
	l.PluginPath, err = l.FindPlugin(ctx, l.Needs.Plugin)
	remedy := "the distribution's installer puts it there: read its log, or correct readiness.plugin"
	if errors.Is(err, files.ErrSelf) {
		remedy = "put the real plugin back, and keep the wrapper under a name of its own"
	}
	return fileResult(l.PluginPath, "the bin folder", err, Missing, remedy)
}

// FindPlugin returns the file of the named plugin.
func (s Subject) FindPlugin(ctx context.Context, name string) (string, error) {
	return answer.Bounded(ctx, func() (string, error) { return files.FindPlugin(name, s.BinDirs) })
}

// NotStarted returns l with the plugin check failed by an error from starting the real plugin.
func (l *Look) NotStarted(err error) *Look {
	r := Fail(Invalid, "the real plugin cannot be started: "+files.Describe(err), "if it is not just being replaced, install it again")
	r.Check, r.Expected = Plugin, "the real plugin starts"
	failed := *l
	failed.Results = append(slices.DeleteFunc(slices.Clone(l.Results), func(r Result) bool { return r.Check == Plugin }), r)
	return &failed
}

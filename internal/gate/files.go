package gate

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/hnsgate/hnsgate/internal/config"
	"github.com/hnsgate/hnsgate/internal/delegate"
	"github.com/hnsgate/hnsgate/internal/fspath"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
	"github.com/hnsgate/hnsgate/pkg/subnetenv"
)

// Follow returns c as its source has it now. With an error it returns c itself.
func Follow(ctx context.Context, c config.Config) (config.Config, error) {
	if c.Source == "" {
		return c, nil
	}
	file, err := bounded(ctx, c.Source, func() (config.File, error) { return config.LoadFile(c.Source) })
	if err != nil {
		return c, err
	}
	if c, err = c.Follow(file); err != nil {
		return c, &fs.PathError{Op: "follow", Path: c.Source, Err: err}
	}
	return c, nil
}

func (l *look) source(ctx context.Context) {
	if l.Config.Source == "" {
		return
	}
	var err error
	l.Config, err = Follow(ctx, l.Config)
	l.Needs = l.Config.Needs()
	l.judge(config.CheckSource, "a config with an entry of type "+l.Config.Plugin, l.Config.Source, err,
		"the distribution writes it at start-up: read its log. If the file has been renamed, run install again")
}

func (l *look) files(ctx context.Context) {
	if files := l.Config.Files; len(files) > 0 && !l.skips(config.CheckFiles) {
		l.judge(config.CheckFiles, "all exist", strings.Join(files, ", "), exist(ctx, files...),
			"readiness.files lists it: see to whatever should write it")
	}
}

func (l *look) nodename(ctx context.Context) {
	if path := l.Needs.NodenameFile; path != "" && !l.skips(config.CheckNodename) {
		l.judge(config.CheckNodename, "the file exists", fspath.Whole(path), exist(ctx, path),
			"Calico's node service writes it at start-up: read its log")
	}
}

func exist(ctx context.Context, paths ...string) error {
	for _, path := range paths {
		if _, err := bounded(ctx, path, func() (fs.FileInfo, error) { return os.Stat(path) }); err != nil {
			return err
		}
	}
	return nil
}

// subnetFile reads the file even if its check is skipped, for the subnet in it.
func (l *look) subnetFile(ctx context.Context) {
	path := l.Needs.SubnetFile
	if path == "" {
		return
	}
	env, err := bounded(ctx, path, func() (subnetenv.Env, error) { return subnetenv.Load(path) })
	remedy := "flanneld writes it once its network is up: read its log"
	switch {
	case errors.Is(err, fs.ErrPermission):
		remedy = "run as administrator"
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, subnetenv.ErrIncomplete):
	case err != nil:
		remedy = "delete it and restart flanneld, which writes it anew"
	case l.gate.Host.HasHNS && !env.IPv4.Subnet.IsValid():
		err = fmt.Errorf("%s has no IPv4 subnet", fspath.Whole(path))
		remedy = "flannel's Windows plugin needs one: enable IPv4 in flannel's net-conf.json"
	case l.Config.GateOnly && env.Quirk != "":
		err = fmt.Errorf("flannel would reject or misread %s: %s", fspath.Whole(path), env.Quirk)
		remedy = "restart flanneld, which writes it anew, or drop gateOnly so that flannel gets a clean copy"
	default:
		l.Env, l.Needs.HNS.Subnet = env, env.IPv4.Subnet
	}
	l.judge(config.CheckSubnetFile, "whole and valid", fspath.Whole(path), err, remedy)
}

const (
	pluginExpected = "the real plugin is in the bin folder"
	pluginRemedy   = "the distribution's installer puts it there: read its log, or correct readiness.plugin"
)

func (l *look) plugin(ctx context.Context) {
	if l.Config.GateOnly {
		return
	}
	var err error
	l.Plugin, err = l.gate.FindPlugin(ctx, l.Config.Plugin)
	remedy := pluginRemedy
	if errors.Is(err, delegate.ErrSelf) {
		remedy = "put the real plugin back, and keep the wrapper under a name of its own"
	}
	l.judge(config.CheckPlugin, pluginExpected, l.Plugin, err, remedy)
}

// FindPlugin returns the file of the plugin name.
func (g *Gate) FindPlugin(ctx context.Context, name string) (string, error) {
	return bounded(ctx, "the bin folder", func() (string, error) { return delegate.Find(name, g.BinDirs) })
}

// NotStarted returns r with the plugin check failed by an error from starting the plugin.
func (r Report) NotStarted(err error) Report {
	r.Verdicts = slices.DeleteFunc(slices.Clone(r.Verdicts), func(v hnsready.Verdict) bool { return v.Check == config.CheckPlugin })
	r.Verdicts = append(r.Verdicts, hnsready.Verdict{
		Check: config.CheckPlugin, State: hnsready.Fails, Expected: pluginExpected, Err: err,
		Seen:   "the real plugin cannot be started: " + fspath.Describe(err),
		Remedy: "if it is not just being replaced, install it again",
	})
	return r
}

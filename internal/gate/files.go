package gate

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/sys/files"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
	"github.com/hnsgate/hnsgate/pkg/subnetenv"
)

func (r *reader) stat(ctx context.Context, path string) (File, time.Time) {
	info, err := answer.Within(ctx, r.limits.ForRead(), func() (fs.FileInfo, error) { return os.Stat(path) })
	if err != nil {
		return File{path, files.FaultOf(err)}, time.Time{}
	}
	return File{Path: path}, info.ModTime()
}

// verdict passes if the file could be read. It is zero if none was looked for.
func (f File) verdict(ifAbsent hnsready.Reason, remedy string) hnsready.Verdict {
	if f.Path == "" {
		return hnsready.Verdict{}
	}
	if f.Fault == nil {
		return hnsready.Pass(f.Path)
	}
	switch f.Fault.Kind {
	case answer.Silence:
		return noAnswer("reading "+f.Path, "its disk or share is hung or overloaded")
	case answer.Denied:
		return hnsready.Fail(hnsready.Unreadable, f.Fault.Text, "run as administrator")
	case answer.Absent:
		return hnsready.Fail(ifAbsent, f.Fault.Text, remedy)
	}
	return hnsready.Fail(hnsready.Invalid, f.Fault.Text, remedy)
}

func sourceIsUsable(r Reading) hnsready.Verdict {
	return r.Source.verdict(hnsready.Missing, "RKE2 or the CNI's installer writes this config at start-up: check on it")
}

func (r *reader) files(ctx context.Context) {
	for _, path := range r.Needs.Files {
		if file, _ := r.stat(ctx, path); file.Fault != nil {
			r.Files = file
			return
		}
	}
	r.Files.Path = strings.Join(r.Needs.Files, ", ")
}

func filesExist(r Reading) hnsready.Verdict {
	return r.Files.verdict(hnsready.Missing, "readiness.files lists it: check the program that should write it")
}

func (r *reader) nodename(ctx context.Context) {
	if r.Needs.NodenameFile != "" {
		r.Nodename, _ = r.stat(ctx, files.Abs(r.Needs.NodenameFile))
	}
}

func nodenameExists(r Reading) hnsready.Verdict {
	return r.Nodename.verdict(NotWritten, r.Needs.Agent.Name+" writes it at start-up: check on it")
}

// envCache keeps a waiter from opening subnet.env at each look.
var envCache subnetenv.Cache

func (r *reader) subnetFile(ctx context.Context) {
	if r.Needs.SubnetFile == "" {
		return
	}
	path := files.Abs(r.Needs.SubnetFile)
	if r.HasHNS { // only on Windows does flanneld write in place
		_, r.EnvWritten = r.stat(ctx, path) // an error shows in the next line
	}
	env, err := answer.Within(ctx, r.limits.ForRead(), func() (subnetenv.Env, error) { return envCache.Load(path) })
	if outside, ok := errors.AsType[*subnetenv.OutsideError](err); ok { // flannel accepts that
		env, err, r.LeaseIsOutside = outside.Env, nil, outside.Error()
	}
	r.SubnetFile, r.Env = File{path, files.FaultOf(err)}, env
	if errors.Is(err, subnetenv.ErrIncomplete) {
		r.SubnetFile.Fault.Kind = answer.Absent
	}
}

func subnetFileIsValid(r Reading) hnsready.Verdict {
	path, quirk := r.SubnetFile.Path, r.Env.Quirk
	v := r.SubnetFile.verdict(NotWritten, "flanneld writes it once its network is up: check on flanneld")
	switch {
	case v.Reason == hnsready.Invalid:
		v.Remedy = "delete it and restart flanneld, which writes it again"
	case !v.Ready():
	case r.HasHNS && !r.Env.IPv4.Subnet.IsValid():
		return hnsready.Fail(hnsready.Invalid, path+" has no IPv4 subnet",
			"flannel's Windows plugin needs one: enable IPv4 in flannel's net-conf.json")
	case r.Env.LosesIPMasq && r.Needs.GateOnly:
		return Warn(hnsready.Invalid, fmt.Sprintf("%s: %s, so flannel reads it as false, and gives pods no outbound NAT",
			path, quirk), "pods start anyway; write FLANNEL_IPMASQ=true, or restart flanneld to have the file written again")
	case quirk != "" && r.Needs.GateOnly:
		return hnsready.Fail(hnsready.Invalid, fmt.Sprintf("flannel would reject %s: %s", path, quirk),
			"restart flanneld, which writes it again, or drop gateOnly so that flannel gets a clean copy")
	case r.LeaseIsOutside != "":
		seen := fmt.Sprintf("%s: the lease %s, so routes and NAT treat this node's pods as outside the cluster",
			path, r.LeaseIsOutside)
		return Warn(hnsready.Mismatch, seen, "set Network in flannel's net-conf.json to the cluster's pod CIDR")
	case quirk != "":
		return Warn(hnsready.Invalid, path+": "+quirk,
			"pods start anyway, as flannel gets a clean copy; restart flanneld to have the file written again")
	case r.Env.Warning != "":
		return Warn(hnsready.Invalid, path+": "+r.Env.Warning,
			"pods start anyway; restart flanneld to have the file written again")
	}
	return v
}

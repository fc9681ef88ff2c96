package gate

import (
	"context"
	"errors"
	"fmt"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/sys/files"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
	"github.com/hnsgate/hnsgate/pkg/subnetenv"
)

// envCache keeps a waiter from opening subnet.env at each look.
var envCache subnetenv.Cache

func (r *reader) readSubnetFile(ctx context.Context) {
	if r.Needs.SubnetFile == "" {
		return
	}
	path := files.Abs(r.Needs.SubnetFile)
	// Only on Windows does flanneld write in place, which the confirmation looks out for.
	if r.HasHNS {
		// If this fails, so does the read below.
		_, r.EnvWritten = r.stat(ctx, path)
	}
	env, err := answer.Within(ctx, r.limits.ForRead(), func() (subnetenv.Env, error) {
		return envCache.Load(path)
	})
	// flannel accepts a lease outside its network, so that is only a warning.
	if outside, ok := errors.AsType[*subnetenv.OutsideError](err); ok {
		r.SubnetFile = File{Path: path}
		r.Env = outside.Env
		r.LeaseIsOutside = outside.Error()
		return
	}
	r.SubnetFile = File{Path: path, Fault: files.FaultOf(err)}
	r.Env = env
	if errors.Is(err, subnetenv.ErrIncomplete) {
		r.SubnetFile.Fault.Kind = answer.Absent
	}
}

func subnetFileIsValid(r Reading) hnsready.Verdict {
	v := r.SubnetFile.verdict(NotWritten, "flanneld writes it once its network is up: check on flanneld")
	if v.Reason == hnsready.Invalid {
		v.Remedy = "delete it and restart flanneld, which writes it again"
	}
	if !v.Ready() {
		return v
	}

	path := r.SubnetFile.Path
	quirk := r.Env.Quirk
	switch {
	case r.HasHNS && !r.Env.IPv4.Subnet.IsValid():
		return hnsready.Fail(hnsready.Invalid, path+" has no IPv4 subnet",
			"flannel's Windows plugin needs one: enable IPv4 in flannel's net-conf.json")
	case r.Env.LosesIPMasq && r.Needs.GateOnly:
		seen := fmt.Sprintf("%s: %s, so flannel reads it as false, and gives pods no outbound NAT", path, quirk)
		return Warn(hnsready.Invalid, seen,
			"pods start anyway; write FLANNEL_IPMASQ=true, or restart flanneld to have the file written again")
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

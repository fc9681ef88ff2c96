package install

import (
	"fmt"
	"strings"
	"time"

	"github.com/hnsgate/hnsgate/internal/netconf"
	"github.com/hnsgate/hnsgate/internal/ops/confdir"
	"github.com/hnsgate/hnsgate/internal/sys/files"
)

// sourceGrace is how long our config outlives a source that is absent or broken. Calico removes its
// config for a few seconds at each start. Without any config the Node is NotReady, and gets no new pods.
// With ours alone it would be Ready, and hold every pod.
const sourceGrace = time.Minute

// findSource fills in the config that containerd would load without ours. With an error, withdraw
// is whether the node would be better off with containerd alone than with our config.
func (in *Installer) findSource(plan *Plan, theirs []string) (withdraw bool, err error) {
	if in.Runtime.Rivals != "" && plan.Ours.Path == "" {
		return false, &refusal{"there are CNI configs in " + in.Runtime.Rivals +
			", and nothing shows which the runtime reads", "start the runtime, or pass --conf-dir"}
	}
	if len(theirs) == 0 {
		plan.AwaitsSource = in.Runtime.Fault == nil && in.Runtime.Others == ""
		return in.hasLackedSourceTooLong(), in.whyNoConfig()
	}
	source, err := confdir.Load(theirs[0])
	if netconf.OverLimit(err) {
		return true, &refusal{"hnsgate cannot wrap " + files.Describe(err), "reduce it to fit that limit"}
	} else if err != nil {
		return isBroken(err) && in.hasLackedSourceTooLong(),
			&refusal{"containerd cannot load " + files.Describe(err), "correct it, or delete it if it is no longer used"}
	}
	if files.SamePath(source.Path, plan.Ours.Source) {
		source.Path = plan.Ours.Source // another spelling is no change
	}
	plan.Source = source
	if in.Profile.WrapperIn(source) >= 0 {
		plan.IsByHand = true
		return true, &refusal{fmt.Sprintf("%s names %s already, and stays as it is", source.Path, in.Profile.Name),
			"its settings are those of its own readiness block"}
	}
	if in.Profile.WrappableIn(source) < 0 {
		kind := netconf.Type(source.Entries[0])
		reason, remedy := confdir.WhyNotWrappable(in.Profile, source.Path, kind)
		// A NAT config further down comes first only while the source is away, and no pod works on it.
		if kind == "nat" && source.Path > plan.Ours.Source {
			return in.hasLackedSourceTooLong(), &refusal{reason, remedy}
		}
		return source.SavedAs == "", &refusal{reason, remedy}
	}
	in.noSourceSince = time.Time{}
	return false, nil
}

// hasLackedSourceTooLong goes by this process's own clock, so only a watcher ever finds it true.
func (in *Installer) hasLackedSourceTooLong() bool {
	if in.noSourceSince.IsZero() {
		in.noSourceSince = time.Now()
	}
	return time.Since(in.noSourceSince) >= sourceGrace
}

func (in *Installer) whyNoConfig() error {
	r := in.Runtime
	reason := "there is no CNI config in " + r.Conf
	if r.Fault != nil {
		return &refusal{fmt.Sprintf("the runtime's config cannot be read (%s), and %s", r.Fault.Text, reason),
			"correct that file, or pass --conf-dir and --bin-dir"}
	}
	if r.Others != "" {
		return &refusal{fmt.Sprintf("%s (%s), but there is one in %s", reason, r.From, r.Others),
			"the runtime does not read that folder: correct its conf_dir and bin_dir, or move the config"}
	}
	return &refusal{reason, "hnsgate is waiting for the distribution to write one"}
}

// EditToObserve says how a config that was wrapped by hand comes to hold no pod. It is "" if that holds none.
func (in *Installer) EditToObserve(source netconf.File) string {
	entry := source.Entries[in.Profile.WrapperIn(source)]
	block := entry.Object("readiness")
	if now, _ := parseReadiness(block); now.DelegateOnTimeout && now.Timeout == 0 {
		return ""
	}
	block = block.WithText("timeout", "0s").WithText("onTimeout", "delegate")
	return fmt.Sprintf(`in %s, give the entry of type %s this: "readiness": %s`, source.Path, entry.Text("type"),
		strings.Join(strings.Fields(string(block.Bytes())), " "))
}

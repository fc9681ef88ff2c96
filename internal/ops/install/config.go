package install

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/hnsgate/hnsgate/internal/netconf"
	"github.com/hnsgate/hnsgate/internal/netconf/jsonobj"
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

var errTooLarge = &refusal{"the wrapped config would be over 1 MiB", "reduce the source to under 1 MiB"}

// Installed is a config of ours. It is zero if there is none.
type Installed struct {
	netconf.File
	Index     int // of the wrapped entry
	Readiness jsonobj.Object
	Source    string // empty if it was not install that wrote it

	// after has the types of the source's entries after the wrapped one, under [netconf.ChainKey]. Without it, an
	// entry that the source has dropped would look like one that another installer has appended to our file.
	after []string
}

// findOurs fails for a file that is there and cannot be read just now, since what it has would be lost.
func (in *Installer) findOurs(paths ...string) (Installed, error) {
	for _, path := range paths {
		f, err := netconf.LoadFile(path)
		if err != nil && !isBroken(err) && exists(path) {
			return Installed{}, err
		}
		if ours := in.installed(f); ours.Path != "" {
			return ours, nil
		}
	}
	return Installed{}, nil
}

// installed is zero for a file that does not name this program.
func (in *Installer) installed(f netconf.File) Installed {
	i := in.Profile.WrapperIn(f)
	if i < 0 {
		return Installed{}
	}
	readiness := f.Entries[i].Object("readiness")
	ours := Installed{File: f, Index: i, Readiness: readiness}
	_ = json.Unmarshal(f.Entries[i].Object(netconf.ChainKey).Get("after"), &ours.after) // it may be absent
	if string(readiness.Get("gateOnly")) != "true" {
		ours.Source = readiness.Text("source")
	}
	return ours
}

// isBroken is false for a file that is only locked for a moment.
func isBroken(err error) bool {
	failure, ok := errors.AsType[*fs.PathError](err)
	return ok && failure.Op == "parse" || netconf.OverLimit(err)
}

// following returns the readiness block for a config that wraps this plugin's entry in the source.
func (in *Installer) following(source, plugin string) jsonobj.Object {
	block := in.Settings.block().WithText("source", source)
	named := netconf.PluginName(block.Text("plugin"))
	// Any other name was set by hand, for a plugin whose file is named differently.
	isOutdated := named == "" || slices.Contains(in.Profile.Plugins, named)
	if isOutdated && slices.Contains(in.Profile.Plugins, plugin) && plugin != cmp.Or(named, in.Profile.Plugins[0]) {
		return block.WithText("plugin", plugin)
	}
	return block
}

// wrapped returns our conflist. That is the source's list, with one entry wrapped. The entry keeps
// a copy of the source's keys: the runtime reads capabilities from it, and DEL falls back on it.
func (in *Installer) wrapped(source netconf.File, index int, previous Installed) Installed {
	ours := Installed{File: source, Index: index, after: source.Types()[index+1:]}
	ours.Entries = append(slices.Clone(source.Entries), previous.appended(source)...)
	ours.Entries[index] = source.Entries[index].WithText("type", in.Profile.InstallAs)
	if !source.IsList {
		ours.Top = jsonobj.Object{}.WithText("name", source.Top.Text("name"))
		ours.Top = set(ours.Top, "cniVersion", source.Top.Text("cniVersion"))
		ours.Entries[index] = ours.Entries[index].Without("name", "cniVersion")
	}
	return ours
}

// with returns the content of the file, with this readiness block.
func (ours Installed) with(block jsonobj.Object) ([]byte, error) {
	if _, err := parseReadiness(block); err != nil {
		return nil, &refusal{"the settings do not fit the source", err.Error()}
	}
	entry := ours.Entries[ours.Index].With("readiness", block.Bytes()).Without(netconf.ChainKey)
	if len(ours.after) > 0 {
		entry = entry.With(netconf.ChainKey, jsonobj.Object{}.WithTexts("after", ours.after).Bytes())
	}
	var items [][]byte
	for _, e := range slices.Replace(slices.Clone(ours.Entries), ours.Index, ours.Index+1, entry) {
		items = append(items, e.Bytes())
	}
	list := fmt.Appendf(nil, "[%s]", bytes.Join(items, []byte(",")))
	var out bytes.Buffer
	err := json.Indent(&out, ours.Top.With("plugins", list).Bytes(), "", "  ")
	if out.Len() >= netconf.MaxFileSize {
		err = errTooLarge
	}
	return append(out.Bytes(), '\n'), err
}

// appended returns the entries that another installer, such as Istio's, has added to ours.
func (ours Installed) appended(source netconf.File) []jsonobj.Object {
	if ours.Source == "" {
		return nil
	}
	fromSource := append(source.Types(), ours.after...)
	return slices.DeleteFunc(slices.Clone(ours.Entries[ours.Index+1:]), func(e jsonobj.Object) bool {
		return slices.Contains(fromSource, netconf.Type(e))
	})
}

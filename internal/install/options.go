package install

import (
	"bytes"
	"cmp"
	"encoding/json"
	"strings"

	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/internal/netconf"
	"github.com/hnsgate/hnsgate/internal/netconf/jsonobj"
	"github.com/hnsgate/hnsgate/internal/profile"
)

// Options are the settings that install's flags govern. Empty means the default.
type Options struct {
	Observe                    bool
	Timeout, NodeIP, Interface string
	// Skip is nil to keep the list that is there, which may have been added by hand.
	Skip []string
}

// Check returns an error for settings that a plugin call would refuse, and for an unknown name in Skip.
func (o Options) Check(p profile.Profile) error {
	return cmp.Or(checkSettings(p, o.apply(nil)), CheckSkip(p, o.Skip))
}

func checkSettings(p profile.Profile, readiness jsonobj.Object) error {
	conf, err := netconf.Parse(jsonobj.Object{}.With("readiness", readiness.Bytes()).Bytes(), p.Plugins[0])
	return cmp.Or(err, CheckSkip(p, conf.Skip))
}

// CheckSkip returns an error for the first name that is neither a check nor a finding.
func CheckSkip(p profile.Profile, names []string) error {
	return netconf.CheckSkip(names, append(gate.Skippable(), p.Findings...))
}

// Args returns the flags that give o.
func (o Options) Args() (args []string) {
	if o.Observe {
		args = append(args, "--observe")
	}
	for _, flag := range [][2]string{{"timeout", o.Timeout}, {"node-ip", o.NodeIP}, {"interface", o.Interface}} {
		if flag[1] != "" {
			args = append(args, "--"+flag[0]+"="+flag[1])
		}
	}
	if o.Skip != nil {
		args = append(args, "--skip="+strings.Join(o.Skip, ","))
	}
	return args
}

// apply sets or clears the keys that have flags, and keeps any others.
func (o Options) apply(readiness jsonobj.Object) jsonobj.Object {
	onTimeout := ""
	if o.Observe {
		o.Timeout, onTimeout = cmp.Or(o.Timeout, "0s"), "delegate"
	}
	readiness = set(readiness, "timeout", o.Timeout)
	readiness = set(readiness, "onTimeout", onTimeout)
	readiness = set(readiness, "nodeIP", o.NodeIP)
	readiness = set(readiness, "interface", o.Interface)
	if o.Skip != nil { // see withSkip
		return readiness.Without("skip")
	}
	return readiness
}

func set(o jsonobj.Object, key, value string) jsonobj.Object {
	if value == "" {
		return o.Without(key)
	}
	return o.WithText(key, value)
}

// droppedSettings returns the members that only before has.
func droppedSettings(before, after jsonobj.Object) (dropped []string) {
	for _, m := range before {
		if after.Get(m.Key) == nil && !strings.EqualFold(m.Key, "plugin") && !strings.EqualFold(m.Key, "skip") {
			dropped = append(dropped, strings.Trim(compact(jsonobj.Object{m}), "{}"))
		}
	}
	return dropped
}

func compact(o jsonobj.Object) string {
	var text bytes.Buffer
	_ = json.Compact(&text, o.Bytes()) // an Object is valid JSON
	return text.String()
}

// withSkip puts in readiness.skip the names that every release knows, and returns the others for the skip file.
// readiness comes from apply, and inFile is what that file has now.
func (o Options) withSkip(readiness jsonobj.Object, inFile []string) (jsonobj.Object, []string) {
	names := o.Skip
	if names == nil {
		names = skipped(readiness, inFile)
	}
	inConfig, inFile := netconf.SplitSkip(names)
	if len(inConfig) == 0 {
		return readiness.Without("skip"), inFile
	}
	return readiness.WithTexts("skip", inConfig), inFile
}

// skipped returns the names in readiness.skip, followed by those of the skip file.
func skipped(readiness jsonobj.Object, inFile []string) (names []string) {
	_ = json.Unmarshal(readiness.Get("skip"), &names) // it may be absent
	return append(names, inFile...)
}

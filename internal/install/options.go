package install

import (
	"bytes"
	"cmp"
	"encoding/json"
	"strings"

	"github.com/hnsgate/hnsgate/internal/gate"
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

// Check returns the error that a plugin call would give for these settings.
func (o Options) Check(p profile.Profile) error { return checkSettings(p, o.apply(nil)) }

func checkSettings(p profile.Profile, readiness jsonobj.Object) error {
	_, err := gate.Parse(nil, p, jsonobj.Object{}.With("readiness", readiness.Bytes()).Bytes(), nil)
	return err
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
	if len(o.Skip) > 0 {
		return readiness.WithTexts("skip", o.Skip)
	} else if o.Skip != nil {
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
		if after.Get(m.Key) == nil && !strings.EqualFold(m.Key, "plugin") {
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

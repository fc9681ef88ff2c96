package install

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/hnsgate/hnsgate/internal/netconf"
	"github.com/hnsgate/hnsgate/internal/netconf/jsonobj"
)

// Options are changes to the readiness block. What is nil stays as it is installed, and what is empty is cleared.
type Options struct {
	Observe                    *bool
	Timeout, NodeIP, Interface *string
	Skip                       []string
}

// IsZero reports whether o changes nothing.
func (o Options) IsZero() bool {
	return o.Observe == nil && o.Timeout == nil && o.NodeIP == nil && o.Interface == nil && o.Skip == nil
}

// Check returns an error for a value that a plugin call would refuse.
func (o Options) Check() error {
	_, err := o.apply(Settings{}).parse()
	return err
}

// Settings are all that an operator has set in our config. That is their only place.
type Settings struct {
	Readiness jsonobj.Object
	// enforcingTimeout is the timeout that --observe has turned off, and that --enforce brings back.
	enforcingTimeout json.RawMessage
}

func (s Settings) parse() (netconf.Config, error) {
	return netconf.Parse(jsonobj.Object{}.With("readiness", s.Readiness.Bytes()).Bytes(), "")
}

// Skipped returns the names in readiness.skip.
func (s Settings) Skipped() []string {
	conf, _ := s.parse() // it has the valid settings anyway
	return conf.Skip
}

func (s Settings) String() string {
	var text bytes.Buffer
	known := slices.DeleteFunc(slices.Clone(s.Readiness), func(m jsonobj.Member) bool { // any other may be a secret
		return !slices.ContainsFunc(netconf.Keys(), func(key string) bool { return strings.EqualFold(key, m.Key) })
	})
	_ = json.Compact(&text, known.Bytes()) // an Object is valid JSON
	return text.String()
}

func (o Options) apply(s Settings) Settings {
	was, _ := s.parse()
	observes := *cmp.Or(o.Observe, &was.DelegateOnTimeout)
	switch {
	case observes && !was.DelegateOnTimeout:
		s.enforcingTimeout = s.Readiness.Get("timeout")
		s.Readiness = s.Readiness.WithText("timeout", "0s").WithText("onTimeout", "delegate")
	case !observes && was.DelegateOnTimeout:
		s.Readiness = s.Readiness.Without("onTimeout")
		if was.Timeout == 0 && s.enforcingTimeout != nil {
			s.Readiness = s.Readiness.With("timeout", s.enforcingTimeout)
		} else if was.Timeout == 0 {
			s.Readiness = s.Readiness.Without("timeout")
		}
		s.enforcingTimeout = nil
	}
	if o.Timeout != nil {
		timeout := *o.Timeout
		if observes {
			timeout = cmp.Or(timeout, "0s")
		}
		s.Readiness, s.enforcingTimeout = set(s.Readiness, "timeout", timeout), nil
	}
	if o.NodeIP != nil {
		s.Readiness = set(s.Readiness, "nodeIP", *o.NodeIP)
	}
	if o.Interface != nil {
		s.Readiness = set(s.Readiness, "interface", *o.Interface)
	}
	if o.Skip != nil {
		s = s.withSkip(o.Skip)
	}
	return s
}

func (s Settings) withSkip(names []string) Settings {
	var unique []string
	for _, name := range names {
		if name = strings.ToLower(name); !slices.Contains(unique, name) {
			unique = append(unique, name)
		}
	}
	if unique == nil {
		s.Readiness = s.Readiness.Without("skip")
	} else {
		s.Readiness = s.Readiness.WithTexts("skip", unique)
	}
	return s
}

func set(o jsonobj.Object, key, value string) jsonobj.Object {
	if value == "" {
		return o.Without(key)
	}
	return o.WithText(key, value)
}

package netconf

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agnivade/levenshtein"

	"github.com/hnsgate/hnsgate/internal/netconf/jsonobj"
	"github.com/hnsgate/hnsgate/internal/sys/text"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

const (
	// DefaultTimeout leaves room under the 30 s after which kubelet declares the
	// runtime down: a config reload makes containerd's status wait for a running ADD.
	DefaultTimeout = 20 * time.Second
	// maxTimeout leaves the real plugin some of the 240 s that kubelet gives a sandbox.
	maxTimeout = 200 * time.Second
	// DefaultLogFile is on the current drive on Windows.
	DefaultLogFile = "/var/log/hnsgate/hnsgate.log"
)

// Settings is the readiness block, with defaults filled in.
type Settings struct {
	Timeout           time.Duration
	DelegateOnTimeout bool
	Plugin            string
	GateOnly          bool
	Network           string
	NetworkType       hnsready.Type
	NodeIP            netip.Prefix
	Interface         string
	Files             []string
	Skip              []string
	Source            string
	LogFile           string
}

// Mode is "enforce" or "observe".
func (s Settings) Mode() string {
	if s.DelegateOnTimeout {
		return "observe"
	}
	return "enforce"
}

type setter func(*Settings, json.RawMessage) error

var keys = []struct {
	name string
	set  setter
}{
	{"timeout", setTimeout},
	{"onTimeout", ofText(setOnTimeout)},
	{"plugin", ofText(setPlugin)},
	{"gateOnly", setGateOnly},
	{"network", ofText(func(s *Settings, v string) error { s.Network = v; return nil })},
	{"networkType", ofText(setNetworkType)},
	{"nodeIP", ofText(setNodeIP)},
	{"interface", ofText(func(s *Settings, v string) error { s.Interface = v; return nil })},
	{"files", each(addFile)},
	{"skip", each(addSkip)},
	{"source", ofText(func(s *Settings, v string) error { s.Source = v; return nil })},
	{"logFile", ofText(func(s *Settings, v string) error { s.LogFile = v; return nil })},
}

// Keys returns the keys of the readiness block.
func Keys() []string {
	names := make([]string, len(keys))
	for i, k := range keys {
		names[i] = k.name
	}
	return names
}

// parseSettings returns the first fault, but reads on for the sake of DEL.
func parseSettings(block json.RawMessage, plugin string) (s Settings, fault error) {
	s = Settings{Timeout: DefaultTimeout, Plugin: plugin, LogFile: DefaultLogFile}
	if block == nil {
		return s, nil
	}
	members, err := jsonobj.Parse(block)
	if err != nil {
		return s, errors.New(`readiness: must be an object, such as {"timeout": "20s"}`)
	}
	names := Keys()
	for _, m := range members {
		i, distance := nearest(m.Key, names)
		if distance > 0 {
			fault = cmp.Or(fault, fmt.Errorf("readiness: unknown key %.40q; the nearest valid one is %q", m.Key, names[i]))
		}
		if distance > 0 || string(m.Value) == "null" {
			continue
		}
		if err := keys[i].set(&s, m.Value); err != nil {
			fault = cmp.Or(fault, fmt.Errorf("readiness.%s: %w", names[i], err))
		}
	}
	if s.Source != "" && s.LogFile != "" && strings.EqualFold(filepath.Dir(s.LogFile), filepath.Dir(s.Source)) {
		s.LogFile = ""
		fault = cmp.Or(fault, errors.New("readiness.logFile: must be outside the CNI config folder, "+
			"where each write makes containerd reload"))
	}
	return s, fault
}

func ofText(set func(*Settings, string) error) setter {
	return func(s *Settings, value json.RawMessage) error {
		var v string
		if json.Unmarshal(value, &v) != nil {
			return fmt.Errorf("must be a string, not %.40s", text.Redact(string(value)))
		}
		return set(s, v)
	}
}

func each(add func(*Settings, string) error) setter {
	return func(s *Settings, value json.RawMessage) (err error) {
		var list []string
		if json.Unmarshal(value, &list) != nil {
			return fmt.Errorf("must be a list of strings, not %.40s", text.Redact(string(value)))
		}
		for _, v := range list {
			err = cmp.Or(err, add(s, v))
		}
		return err
	}
}

func setTimeout(s *Settings, value json.RawMessage) error {
	v := string(value)
	_ = json.Unmarshal(value, &v) // a number stays as it is
	d, err := ParseDuration(v)
	if err != nil {
		return err
	}
	if d > maxTimeout {
		return fmt.Errorf("%.40s is over the limit of %.0fs", v, maxTimeout.Seconds())
	}
	s.Timeout = d
	return nil
}

// ParseDuration reads a Go duration or a number of seconds, neither negative.
func ParseDuration(v string) (time.Duration, error) {
	v = strings.TrimSpace(v)
	spelled := v
	if seconds, err := strconv.ParseFloat(v, 64); err == nil {
		spelled = fmt.Sprintf("%.9fs", seconds)
	}
	d, err := time.ParseDuration(spelled)
	if err != nil || d < 0 {
		return 0, fmt.Errorf(`%s is not a duration of 0 or more, such as "20s" or 20`, text.Quote(v))
	}
	return d, nil
}

func setOnTimeout(s *Settings, v string) error {
	choice, err := oneOf(v, []string{"fail", "delegate"})
	s.DelegateOnTimeout = choice == "delegate"
	return err
}

// setPlugin refuses both separators: libcni lets "../x" through on Windows.
func setPlugin(s *Settings, v string) error {
	if strings.Trim(v, ". ") == "" || strings.ContainsAny(v, "/\\:\x00") {
		return fmt.Errorf("%s is not a bare file name, such as %q", text.Quote(v), s.Plugin)
	}
	s.Plugin = v
	return nil
}

func setGateOnly(s *Settings, value json.RawMessage) error {
	if json.Unmarshal(value, &s.GateOnly) != nil {
		s.GateOnly, _ = strconv.ParseBool(strings.Trim(string(value), `"`)) // what DEL should assume
		return fmt.Errorf("must be true or false, not %.40s", text.Redact(string(value)))
	}
	return nil
}

func setNetworkType(s *Settings, v string) error {
	if v == "" {
		return nil
	}
	kind, err := oneOf(v, []string{string(hnsready.Overlay), string(hnsready.L2Bridge)})
	s.NetworkType = hnsready.Type(kind)
	return err
}

func setNodeIP(s *Settings, v string) (err error) {
	if v != "" {
		s.NodeIP, err = ParseIP(v)
	}
	return err
}

// ParseIP reads a CIDR, or an address as a /32 or /128.
func ParseIP(v string) (netip.Prefix, error) {
	v = strings.TrimSpace(v)
	if ip, err := netip.ParseAddr(v); err == nil {
		return ip.Unmap().Prefix(ip.Unmap().BitLen())
	}
	prefix, err := netip.ParsePrefix(v)
	if err != nil {
		return prefix, fmt.Errorf("%s is neither an IP address nor a CIDR", text.Quote(v))
	}
	return prefix, nil
}

func addFile(s *Settings, v string) error {
	if v == "" {
		return errors.New("has an empty path")
	}
	s.Files = append(s.Files, v)
	return nil
}

// addSkip takes any name, since doctor's findings can be skipped too. doctor reports those that are unknown.
func addSkip(s *Settings, v string) error {
	s.Skip = append(s.Skip, strings.ToLower(v))
	return nil
}

func oneOf(word string, choices []string) (string, error) {
	i, distance := nearest(word, choices)
	if distance > 0 {
		return "", fmt.Errorf("unknown value %.40q; the nearest valid one is %q", word, choices[i])
	}
	return choices[i], nil
}

// nearest returns the index of the choice that is the fewest edits from word, in any letter case.
func nearest(word string, choices []string) (index, distance int) {
	if i := slices.IndexFunc(choices, func(c string) bool { return strings.EqualFold(word, c) }); i >= 0 {
		return i, 0
	}
	word = strings.ToLower(word[:min(len(word), 64)]) // no choice is near anything longer
	distance = math.MaxInt
	for i, choice := range choices {
		if d := levenshtein.ComputeDistance(word, strings.ToLower(choice)); d < distance {
			index, distance = i, d
		}
	}
	return index, distance
}

// CheckSkip returns an error for the first name that is not valid.
func CheckSkip(names, valid []string) error {
	for _, name := range names {
		if _, err := oneOf(name, valid); err != nil {
			return fmt.Errorf("skip: %w", err)
		}
	}
	return nil
}

package netconf

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"path/filepath"
	"strings"
	"time"

	"github.com/hnsgate/hnsgate/internal/netconf/jsonobj"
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

// Mode returns "enforce" or "observe".
func (s Settings) Mode() string {
	if s.DelegateOnTimeout {
		return "observe"
	}
	return "enforce"
}

// A setter reads the value of one key into the settings.
type setter func(*Settings, json.RawMessage) error

// keys has each key of the readiness block, in the order of the manual.
var keys = []struct {
	name string
	set  setter
}{
	{name: "timeout", set: setTimeout},
	{name: "onTimeout", set: fromString(setOnTimeout)},
	{name: "plugin", set: fromString(setPlugin)},
	{name: "gateOnly", set: setGateOnly},
	{name: "network", set: fromString(setNetwork)},
	{name: "networkType", set: fromString(setNetworkType)},
	{name: "nodeIP", set: fromString(setNodeIP)},
	{name: "interface", set: fromString(setInterface)},
	{name: "files", set: fromList(addFile)},
	{name: "skip", set: fromList(addSkip)},
	{name: "source", set: fromString(setSource)},
	{name: "logFile", set: fromString(setLogFile)},
}

// Keys returns the keys of the readiness block.
func Keys() []string {
	names := make([]string, len(keys))
	for i, k := range keys {
		names[i] = k.name
	}
	return names
}

// parseSettings returns the settings that are valid, and the first fault.
// It reads on after a fault, because DEL must still find the real plugin.
func parseSettings(block json.RawMessage, plugin string) (Settings, error) {
	s := Settings{Timeout: DefaultTimeout, Plugin: plugin, LogFile: DefaultLogFile}
	if block == nil {
		return s, nil
	}
	members, err := jsonobj.Parse(block)
	if err != nil {
		return s, errors.New(`readiness: must be an object, such as {"timeout": "20s"}`)
	}

	var faults []error
	for _, m := range members {
		if err := s.set(m); err != nil {
			faults = append(faults, err)
		}
	}
	if s.logsBesideSource() {
		s.LogFile = ""
		faults = append(faults, errLogBesideSource)
	}
	if len(faults) > 0 {
		return s, faults[0]
	}
	return s, nil
}

// set reads one member of the readiness block. A null leaves the default.
func (s *Settings) set(m jsonobj.Member) error {
	i, distance := nearest(m.Key, Keys())
	key := keys[i]
	if distance > 0 {
		return fmt.Errorf("readiness: unknown key %.40q; the nearest valid one is %q", m.Key, key.name)
	}
	if string(m.Value) == "null" {
		return nil
	}
	if err := key.set(s, m.Value); err != nil {
		return fmt.Errorf("readiness.%s: %w", key.name, err)
	}
	return nil
}

var errLogBesideSource = errors.New(
	"readiness.logFile: must be outside the CNI config folder, where each write makes containerd reload")

func (s Settings) logsBesideSource() bool {
	if s.Source == "" || s.LogFile == "" {
		return false
	}
	return strings.EqualFold(filepath.Dir(s.LogFile), filepath.Dir(s.Source))
}

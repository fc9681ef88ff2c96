package install

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"strings"

	"github.com/hnsgate/hnsgate/internal/netconf"
	"github.com/hnsgate/hnsgate/internal/netconf/jsonobj"
	"github.com/hnsgate/hnsgate/internal/ops/containerd"
	"github.com/hnsgate/hnsgate/internal/sys/text"
)

// Observe and Enforce are the two modes.
const (
	Observe = "observe"
	Enforce = "enforce"
)

// Settings are all that an operator has set. Our config is made from them.
type Settings struct {
	Format int    `json:"format"`
	Mode   string `json:"mode"`
	// ObserveTimeout takes the place of the readiness block's timeout while observing. By default it is 0.
	ObserveTimeout json.RawMessage `json:"observeTimeout,omitempty"`
	Readiness      json.RawMessage `json:"readiness,omitempty"`
	ConfDir        string          `json:"confDir,omitempty"`
	BinDir         string          `json:"binDir,omitempty"`
	Repair         bool            `json:"repair"`
	RepairSkip     []string        `json:"repairSkip,omitempty"`
	Crictl         string          `json:"crictl,omitempty"`
	MetricsFile    string          `json:"metricsFile,omitempty"`
	// Service is nil until an install has decided.
	Service *bool      `json:"service,omitempty"`
	HostIP  netip.Addr `json:"hostIP,omitzero"`
}

// Check returns the first key whose value cannot be used, and why. The key is empty if the error quotes the value.
func (s Settings) Check() (key string, err error) {
	if s.Mode != Observe && s.Mode != Enforce {
		return "mode", errors.New(`mode must be "observe" or "enforce"`)
	}
	if s.Readiness != nil && s.readiness() == nil {
		return "readiness", errors.New("readiness must be an object")
	}
	for _, m := range s.readiness() {
		if err := checkReadiness(m); err != nil {
			return m.Key, err
		}
	}
	if s.ObserveTimeout != nil {
		if err := checkReadiness(jsonobj.Member{Key: "timeout", Value: s.ObserveTimeout}); err != nil {
			return "observeTimeout", err
		}
	}
	for _, label := range s.RepairSkip {
		if label == "" || label[0] == '=' || strings.ContainsAny(label, " ,") {
			return "repairSkip", fmt.Errorf("%s is not one label, such as app or app=db", text.Quote(label))
		}
	}
	all := s.flat()
	for _, key := range []string{"confDir", "binDir", "crictl", "metricsFile"} {
		if path := all.Text(key); path != "" && !isWholePath(path) {
			return key, fmt.Errorf("%s must be a whole path", key)
		}
	}
	return "", checkTexts(s.encode())
}

// isWholePath also accepts a path from the root of a drive that it does not name.
func isWholePath(path string) bool {
	if path == "" {
		return false
	}
	return filepath.IsAbs(path) || os.IsPathSeparator(path[0])
}

// derivedKeys are those of our config's readiness block that follow from the mode and the source.
var derivedKeys = []string{"onTimeout", "source", "gateOnly"}

func checkReadiness(m jsonobj.Member) error {
	if len(jsonobj.Object{m}.Without(derivedKeys...)) == 0 {
		return fmt.Errorf("readiness.%s cannot be set: it follows from the mode and the source", m.Key)
	}
	if _, err := parseReadiness(jsonobj.Object{m}); err != nil {
		return err
	}
	return checkTexts(m.Value)
}

func parseReadiness(block jsonobj.Object) (netconf.Config, error) {
	return netconf.Parse(jsonobj.Object{}.With("readiness", block.Bytes()).Bytes(), "")
}

func (s Settings) readiness() jsonobj.Object {
	block, _ := jsonobj.Parse(s.Readiness) // A block that is absent is as good as an empty one.
	return block
}

// block returns the readiness block of our config, without its source.
func (s Settings) block() jsonobj.Object {
	if s.Mode != Observe {
		return s.readiness()
	}
	block := s.readiness().WithText("timeout", "0s").WithText("onTimeout", "delegate")
	if s.ObserveTimeout != nil {
		block = block.With("timeout", s.ObserveTimeout)
	}
	return block
}

// Gate returns the settings as a plugin call sees them.
func (s Settings) Gate() netconf.Settings {
	conf, _ := parseReadiness(s.block()) // Check has refused a block that does not parse.
	return conf.Settings
}

// Dirs returns the folders that overrule the detected ones.
func (s Settings) Dirs() containerd.Dirs { return containerd.Dirs{Conf: s.ConfDir, Bin: s.BinDir} }

// HasService reports whether the watcher should run as a service.
func (s Settings) HasService() bool { return s.Service != nil && *s.Service }

// String returns all settings on one line.
func (s Settings) String() string {
	var all []string
	for _, m := range s.flat() {
		all = append(all, m.Key+" "+shown(jsonobj.Object{m}, m.Key))
	}
	return strings.Join(all, ", ")
}

// flat returns each setting under a name such as readiness.timeout.
func (s Settings) flat() jsonobj.Object {
	data, _ := json.Marshal(s)    // A plain value always encodes.
	top, _ := jsonobj.Parse(data) // The result is an object.
	for _, m := range top.Object("readiness") {
		top = top.With("readiness."+m.Key, m.Value)
	}
	return top.Without("format", "readiness")
}

// shown returns the value of key for people to read.
func shown(o jsonobj.Object, key string) string {
	if value := o.Text(key); value != "" {
		return value
	}
	if value := strings.Trim(string(o.Get(key)), `"`); value != "" {
		return value
	}
	return "not set"
}

package install

import (
	"bytes"
	"cmp"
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
	"github.com/hnsgate/hnsgate/internal/sys/files"
	"github.com/hnsgate/hnsgate/internal/sys/text"
	"github.com/hnsgate/hnsgate/internal/sys/textfile"
)

const settingsFormat = 1

// The modes.
const (
	Observe = "observe"
	Enforce = "enforce"
)

// Settings are all that an operator has set. Their file is their only place: our config is made from it.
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
	Service        *bool           `json:"service,omitempty"` // nil until an install has decided
	HostIP         netip.Addr      `json:"hostIP,omitzero"`
}

// SettingsPath returns where the file is.
func SettingsPath(m Machine) string { return filepath.Join(m.SettingsDir(), "settings.json") }

// LoadSettings reads the file. The error for a broken one names the line.
func LoadSettings(m Machine) (s Settings, err error) {
	data, err := files.ReadTrusted(SettingsPath(m), netconf.MaxFileSize)
	if err != nil {
		return s, files.FaultOf(err)
	}
	data, _ = textfile.Decode(data)
	key, err := s.decode(data)
	if at := bytes.Index(bytes.ToLower(data), []byte(strings.ToLower(`"`+key+`"`))); key != "" {
		err = fmt.Errorf("line %d: %w", 1+bytes.Count(bytes.ToLower(data)[:max(at, 0)], []byte("\n")), err)
	}
	if err != nil {
		return Settings{}, fmt.Errorf("%s: %w", SettingsPath(m), err)
	}
	return s, nil
}

// decode returns the key that is at fault with its error.
func (s *Settings) decode(data []byte) (key string, err error) {
	members, err := jsonobj.Parse(data)
	if err != nil {
		return "", err
	} else if string(members.Get("format")) != fmt.Sprint(settingsFormat) {
		return "format", fmt.Errorf(`this release reads only "format": %d`, settingsFormat)
	}
	for _, m := range members {
		decoder := json.NewDecoder(bytes.NewReader(jsonobj.Object{m}.Bytes()))
		if decoder.DisallowUnknownFields(); decoder.Decode(s) != nil {
			return m.Key, fmt.Errorf("%s is no setting, or its value is of the wrong kind", text.Quote(m.Key))
		}
	}
	return s.Check()
}

// Check returns the first key whose value cannot be used, and why.
func (s Settings) Check() (key string, err error) {
	if s.Mode != Observe && s.Mode != Enforce {
		return "mode", errors.New(`mode must be "observe" or "enforce"`)
	} else if s.Readiness != nil && s.readiness() == nil {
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
	for key, path := range map[string]string{
		"confDir": s.ConfDir, "binDir": s.BinDir, "crictl": s.Crictl, "metricsFile": s.MetricsFile,
	} {
		if path != "" && !filepath.IsAbs(path) && !os.IsPathSeparator(path[0]) {
			return key, fmt.Errorf("%s must be a whole path", key)
		}
	}
	return "", nil
}

// derivedKeys are those of our config's readiness block that follow from the mode and the source.
var derivedKeys = []string{"onTimeout", "source", "gateOnly"}

func checkReadiness(m jsonobj.Member) error {
	if len(jsonobj.Object{m}.Without(derivedKeys...)) == 0 {
		return fmt.Errorf("readiness.%s cannot be set: it follows from the mode and the source", m.Key)
	}
	_, err := parseReadiness(jsonobj.Object{m})
	return err
}

func parseReadiness(block jsonobj.Object) (netconf.Config, error) {
	return netconf.Parse(jsonobj.Object{}.With("readiness", block.Bytes()).Bytes(), "")
}

func (s Settings) readiness() jsonobj.Object {
	block, _ := jsonobj.Parse(s.Readiness) // it may be absent
	return block
}

// block is the readiness block of our config, without its source.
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
	conf, _ := parseReadiness(s.block()) // they have been checked
	return conf.Settings
}

// Dirs are the folders that overrule the detected ones.
func (s Settings) Dirs() containerd.Dirs { return containerd.Dirs{Conf: s.ConfDir, Bin: s.BinDir} }

// HasService reports whether the watcher should run as a service.
func (s Settings) HasService() bool { return s.Service != nil && *s.Service }

// flat has each setting under a name such as readiness.timeout.
func (s Settings) flat() jsonobj.Object {
	data, _ := json.Marshal(s) // a plain value
	top, _ := jsonobj.Parse(data)
	for _, m := range top.Object("readiness") {
		top = top.With("readiness."+m.Key, m.Value)
	}
	return top.Without("format", "readiness")
}

func shown(o jsonobj.Object, key string) string {
	return cmp.Or(o.Text(key), strings.Trim(string(o.Get(key)), `"`), "not set")
}

func (s Settings) String() string {
	var all []string
	for _, m := range s.flat() {
		all = append(all, m.Key+" "+shown(jsonobj.Object{m}, m.Key))
	}
	return strings.Join(all, ", ")
}

func (s Settings) save(path string) error {
	data, _ := json.MarshalIndent(s, "", "  ") // a plain value
	return store(path, append(data, '\n'))
}

// store falls back on writing in place, which a full disk allows. The off switch must work there too.
func store(path string, data []byte) error {
	files.RemoveTemporary(path)
	err := files.WritePrivate(path, data)
	if err == nil || !exists(path) {
		return err
	}
	return files.InFolder(filepath.Dir(path), func() error {
		f, err := files.OpenPrivate(path)
		if err != nil {
			return err
		}
		defer f.Close()
		if _, err := f.WriteAt(data, 0); err != nil {
			return err
		}
		return cmp.Or(f.Truncate(int64(len(data))), f.Sync())
	})
}

package install

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/hnsgate/hnsgate/internal/netconf/jsonobj"
)

// Flags are those of install that change a setting, each with the values that it was given.
// A flag that is absent keeps its setting, and an empty value clears it.
type Flags map[string][]string

func (f Flags) has(name string) bool { return len(f[name]) > 0 }

// last returns the value that counts, or "" if the flag is absent.
func (f Flags) last(name string) string {
	if !f.has(name) {
		return ""
	}
	return f[name][len(f[name])-1]
}

// IsOn reports whether a switch is given, and true.
func (f Flags) IsOn(name string) bool { return f.last(name) == "true" }

// Mode returns the mode that the flags ask for, or "" if they ask for none.
func (f Flags) Mode() string {
	switch {
	case f.IsOn(Observe):
		return Observe
	case f.IsOn(Enforce):
		return Enforce
	case f.has(Enforce):
		// This is --enforce=false.
		return Observe
	case f.has(Observe):
		// This is --observe=false.
		return Enforce
	}
	return ""
}

// Skipped returns the names that --skip lists, each once.
func (f Flags) Skipped() []string {
	list := strings.ToLower(strings.Join(f["skip"], ","))
	var names []string
	for _, name := range strings.Fields(strings.ReplaceAll(list, ",", " ")) {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// With returns s as the flags change it.
func (s Settings) With(f Flags) Settings {
	s.Format = settingsFormat
	s.setMode(f)
	s.setReadiness(f)
	s.setPaths(f)
	s.setRepair(f)
	if f.has("service") {
		s.Service = new(f.IsOn("service"))
	}
	return s
}

func (s *Settings) setMode(f Flags) {
	if mode := f.Mode(); mode != "" {
		s.Mode = mode
		s.ObserveTimeout = nil
	}
	if s.Mode == "" {
		s.Mode = Enforce
	}
}

// setReadiness comes after setMode, because the mode decides which timeout --timeout sets.
func (s *Settings) setReadiness(f Flags) {
	block := s.readiness()
	timeout := f.last("timeout")
	switch {
	case timeout != "" && s.Mode == Observe:
		s.ObserveTimeout, _ = json.Marshal(timeout) // A string always encodes.
	case f.has("timeout"):
		s.ObserveTimeout = nil
		block = set(block, "timeout", timeout)
	}
	if f.has("node-ip") {
		block = set(block, "nodeIP", f.last("node-ip"))
	}
	if f.has("interface") {
		block = set(block, "interface", f.last("interface"))
	}
	if names := f.Skipped(); len(names) > 0 {
		block = block.WithTexts("skip", names)
	} else if f.has("skip") {
		block = block.Without("skip")
	}
	s.Readiness = nil
	if len(block) > 0 {
		s.Readiness = block.Bytes()
	}
}

func (s *Settings) setPaths(f Flags) {
	paths := map[string]*string{
		"conf-dir":     &s.ConfDir,
		"bin-dir":      &s.BinDir,
		"crictl":       &s.Crictl,
		"metrics-file": &s.MetricsFile,
	}
	for name, path := range paths {
		if f.has(name) {
			*path = f.last(name)
		}
	}
}

func (s *Settings) setRepair(f Flags) {
	if f.has("repair") {
		s.Repair = f.IsOn("repair")
	}
	if f.has("repair-skip") {
		s.RepairSkip = slices.DeleteFunc(slices.Clone(f["repair-skip"]), func(label string) bool { return label == "" })
	}
}

// set returns o with key set to value, or without key if value is empty.
func set(o jsonobj.Object, key, value string) jsonobj.Object {
	if value == "" {
		return o.Without(key)
	}
	return o.WithText(key, value)
}

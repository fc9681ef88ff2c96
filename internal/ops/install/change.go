package install

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/hnsgate/hnsgate/internal/netconf/jsonobj"
)

// Flags are those of install that change a setting, each with the values that it was given.
// A flag that is absent keeps its setting, and an empty value clears it.
type Flags map[string][]string

func (f Flags) last(name string) (value string, isGiven bool) {
	if values := f[name]; len(values) > 0 {
		return values[len(values)-1], true
	}
	return "", false
}

// IsOn reports whether a switch is given, and true.
func (f Flags) IsOn(name string) bool {
	value, _ := f.last(name)
	return value == "true"
}

// With returns s as the flags change it.
func (s Settings) With(f Flags) Settings {
	s.Format, s.Mode = settingsFormat, cmp.Or(s.Mode, Enforce)
	if f[Observe] != nil || f[Enforce] != nil {
		s.Mode, s.ObserveTimeout = Enforce, nil
		if f.IsOn(Observe) || f[Enforce] != nil && !f.IsOn(Enforce) {
			s.Mode = Observe
		}
	}
	block := s.readiness()
	if timeout, ok := f.last("timeout"); ok && s.Mode == Observe && timeout != "" {
		s.ObserveTimeout, _ = json.Marshal(timeout)
	} else if ok {
		block, s.ObserveTimeout = set(block, "timeout", timeout), nil
	}
	for _, key := range [][2]string{{"node-ip", "nodeIP"}, {"interface", "interface"}} {
		if value, ok := f.last(key[0]); ok {
			block = set(block, key[1], value)
		}
	}
	if names := f.Skipped(); names != nil {
		block = block.WithTexts("skip", names)
	} else if f["skip"] != nil {
		block = block.Without("skip")
	}
	if s.Readiness = nil; len(block) > 0 {
		s.Readiness = block.Bytes()
	}
	for name, path := range map[string]*string{
		"conf-dir": &s.ConfDir, "bin-dir": &s.BinDir, "crictl": &s.Crictl, "metrics-file": &s.MetricsFile,
	} {
		if value, ok := f.last(name); ok {
			*path = value
		}
	}
	if f["repair"] != nil {
		s.Repair = f.IsOn("repair")
	}
	if labels, ok := f["repair-skip"]; ok {
		s.RepairSkip = slices.DeleteFunc(slices.Clone(labels), func(label string) bool { return label == "" })
	}
	if f["service"] != nil {
		s.Service = new(f.IsOn("service"))
	}
	return s
}

// Skipped returns the names that --skip lists, each once.
func (f Flags) Skipped() (names []string) {
	for name := range strings.FieldsSeq(strings.ToLower(strings.ReplaceAll(strings.Join(f["skip"], ","), ",", " "))) {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

func set(o jsonobj.Object, key, value string) jsonobj.Object {
	if value == "" {
		return o.Without(key)
	}
	return o.WithText(key, value)
}

// PlanChange plans to store these settings in place of those that [Installer.Load] has found, and uses them.
func (in *Installer) PlanChange(s Settings) (plan Plan) {
	old, path := in.Settings, SettingsPath(in.Machine)
	in.Use(s)
	before, after := old.flat(), s.flat()
	for _, m := range slices.Concat(after, before) {
		change := fmt.Sprintf("%s: %s -> %s", m.Key, shown(before, m.Key), shown(after, m.Key))
		if shown(before, m.Key) != shown(after, m.Key) && !slices.Contains(plan.Changes, change) {
			plan.Changes = append(plan.Changes, change)
		}
	}
	// What the old settings name goes first, since afterwards nothing would know of it.
	if plan.Steps = removals(in.abandoned); old.MetricsFile != s.MetricsFile {
		plan.Steps = append(plan.Steps, MetricsRemoval(old.MetricsFile)...)
	}
	if plan.Changes != nil || !exists(path) {
		plan.Steps = append(plan.Steps, newStep("write "+path, func() error { return s.save(path) }))
	}
	return plan
}

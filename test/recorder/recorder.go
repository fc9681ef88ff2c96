// Package recorder scripts and reads the recording plugin, which stands in for
// real plugins that are not available as Go modules.
package recorder

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// Plugin is the path of a copy of the recording plugin. Its files lie beside it.
type Plugin string

// Script is how the plugin behaves. By default it speaks CNI up to 1.0.0, like
// calico, and answers ADD with the address 10.42.2.99.
type Script struct {
	Versions []string
	Attach   bool // ADD makes an endpoint on the HNS network of the config's name, and DEL removes it
	// With Attach, Makes is the type of network that ADD makes if there is none.
	// Calico also has it behave as Calico's plugin does.
	Makes          string
	Calico         bool
	Flood          string // "stdout" or "stderr", on which it prints 100 MB before its answer
	Stdout, Stderr string // in place of its own answer to anything but VERSION
	ExitCode       int
	Hang           bool // it starts a child that shares its stdout, and neither ends
}

// Call is one run of the plugin.
type Call struct {
	Verb, Container, Args, Stdin string
	SubnetEnv                    string    // what the config's subnetFile contained
	Started                      time.Time // when the process was made
}

func (p Plugin) file(suffix string) string { return strings.TrimSuffix(string(p), ".exe") + suffix }

// SetScript changes the plugin's behaviour.
func (p Plugin) SetScript(s Script) error {
	data, err := json.Marshal(s)
	if err != nil {
		return err
	}
	return os.WriteFile(p.file(".script"), data, 0o644)
}

// Script returns the plugin's behaviour.
func (p Plugin) Script() (s Script) {
	data, _ := os.ReadFile(p.file(".script"))
	_ = json.Unmarshal(data, &s) // no script is the default one
	return s
}

// Record adds a call.
func (p Plugin) Record(c Call) error {
	if err := os.MkdirAll(p.file(".calls"), 0o755); err != nil {
		return err
	}
	f, err := os.CreateTemp(p.file(".calls"), "")
	if err != nil {
		return err
	}
	defer f.Close()
	return json.NewEncoder(f).Encode(c)
}

// Calls returns the calls with one of the verbs, or all calls, oldest first.
func (p Plugin) Calls(verbs ...string) (calls []Call) {
	entries, _ := os.ReadDir(p.file(".calls"))
	for _, e := range entries {
		var c Call
		data, _ := os.ReadFile(filepath.Join(p.file(".calls"), e.Name()))
		if json.Unmarshal(data, &c) == nil && (verbs == nil || slices.Contains(verbs, c.Verb)) {
			calls = append(calls, c)
		}
	}
	slices.SortFunc(calls, func(a, b Call) int { return a.Started.Compare(b.Started) })
	return calls
}

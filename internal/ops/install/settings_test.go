package install

import (
	"slices"
	"strings"
	"testing"

	"github.com/hnsgate/hnsgate/internal/host/hosttest"
)

func TestTheSettingsFileAsPeopleEditIt(t *testing.T) {
	with := func(line string) string { return "{\n\"format\": 1,\n\"mode\": \"observe\",\n" + line + "\n}\n" }
	whole := with(`"Readiness": {"timeout": 5}`)
	for _, tc := range []struct{ name, file, want string }{
		{"plain", whole, "mode observe, repair false, readiness.timeout 5"},
		{"from Notepad", "\ufeff" + strings.ReplaceAll(whole, "\n", "\r\n"), "readiness.timeout 5"},
		{"from PowerShell", "\xff\xfe" + strings.Join(strings.Split(whole, ""), "\x00") + "\x00", "readiness.timeout 5"},
		{"a comma too many", with(`"repair": true,`), "line 5: invalid character"},
		{"a backslash", with(`"confDir": "C:\k"`), "line 4: invalid character"},
		{"a bad escape", with(`"confDir": "C:\users"`), "double each backslash"},
		{"another bad escape", with(`"confDir": "C:\k"`), "double each backslash"},
		{"backslashes that are escapes", with("\"readiness\": {\"files\": [\n" + `"C:\temp\ready.txt"]}`),
			`line 5: "C:\temp\ready.txt" has a control character, such as a tab: in JSON, double each backslash`},
		{"the mode in capitals", strings.Replace(whole, "observe", "Observe", 1), "mode observe,"},
		{"an adapter's name in UTF-8", with(`"readiness": {"interface": "Réseau"}`), "readiness.interface Réseau"},
		{"an adapter's name in ANSI", with("\"readiness\": {\"interface\": \"R\xe9seau\"}"), "line 4: it is not valid UTF-8: save the file as UTF-8"},
		{"ANSI after a byte order mark", "\ufeff" + with("\"crictl\": \"/\xe9\""), "line 4: it is not valid UTF-8"},
		{"UTF-16 without a byte order mark", strings.Join(strings.Split(whole, ""), "\x00"), "line 1: it is not valid UTF-8"},
		{"a misspelt key", with(`"repiar": true`), `line 4: "repiar" is no setting`},
		{"a quoted switch", with(`"repair": "true"`), `line 4: "repair" is no setting, or its value is of the wrong kind`},
		{"a misspelt readiness key", with("\"readiness\": {\n\"timout\": 1}"), `line 5: readiness: unknown key "timout"`},
		{"a key that the mode sets", with(`"readiness": {"onTimeout": "fail"}`), "line 4: readiness.onTimeout cannot be set"},
		{"a bad timeout", with(`"observeTimeout": "soon"`), "line 4: readiness.timeout: "},
		{"two labels in one", with(`"repairSkip": ["a,b"]`), "line 4: \"a,b\" is not one label"},
		{"a relative path", with(`"metricsFile": "m.prom"`), "line 4: metricsFile must be a whole path"},
		{"a misspelt mode", strings.Replace(whole, "observe", "observing", 1), "line 3: mode must be"},
		{"no mode", `{"format": 1}`, "line 1: mode must be"},
		{"a later format", strings.Replace(whole, "1", "2", 1), "line 2: this release reads only"},
		{"empty", "", "it is empty"},
		{"huge", strings.Repeat(" ", 2<<20), "too large"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			n := hosttest.New(t)
			n.Write("settings/settings.json", tc.file)
			s, err := LoadSettings(n)
			if err == nil {
				if !strings.Contains(s.String(), tc.want) {
					t.Errorf("the settings are %s, want %s", s, tc.want)
				}
				return
			}
			if !strings.Contains(err.Error(), tc.want) {
				t.Errorf("the error is %v, want %s", err, tc.want)
			}
			if !strings.Contains(err.Error(), "settings.json") {
				t.Errorf("the error does not name the file: %v", err)
			}
			if s.Mode != "" {
				t.Errorf("with the error come the settings %s", s)
			}
		})
	}
}

func TestEachChangeIsShownAsOldAndNew(t *testing.T) {
	in := newNode(t).installer("", flags("timeout=5 interface=E"))
	got := in.PlanChange(in.Settings.With(flags("observe repair interface="))).Changes
	if want := []string{"mode: enforce -> observe", "repair: false -> true", "readiness.interface: E -> not set"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestWhatEarlierReleasesHaveStoredIsTakenOverAndRemoved(t *testing.T) {
	const config = `{"name": "k8s", "plugins": [{"type": "hnsgate-calico", "hnsgate/chain": {"enforcingTimeout": "7"},
		"readiness": {"timeout": "0s", "onTimeout": "delegate", "source": "x", "files": ["f"], "timout": 1}}]}`
	for _, place := range []string{"conf/00-hnsgate.conflist", "conf/00-hnsgate.conflist.withdrawn", "state/calico-win.conflist.backup"} {
		t.Run(place, func(t *testing.T) {
			n := newNode(t)
			n.Write(place, config)
			if strings.HasPrefix(place, "conf") {
				n.write(place, config)
			}
			n.do(n.plan("v1", nil))
			if got := n.settings(); got != `{"files":["f"],"timeout":"0s","onTimeout":"delegate"}` {
				t.Errorf("the readiness block is %s", got)
			}
			if len(n.files()) != 4 {
				t.Errorf("the folders have more than two configs and two binaries: %q", n.files())
			}
			if n.Read("state/calico-win.conflist.backup") != "" {
				t.Error("the backup is still there")
			}

			// Once there is a settings file, the skip file is no longer read.
			n.write("conf/hnsgate.skip", "dns")
			n.do(n.plan("v1", flags("enforce")))
			if got := n.settings(); got != `{"files":["f"],"timeout":"7"}` {
				t.Errorf("while enforcing, the readiness block is %s", got)
			}
		})
	}
}

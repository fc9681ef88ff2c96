package install

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/eventlog"
	"github.com/hnsgate/hnsgate/internal/ops/containerd"
	"github.com/hnsgate/hnsgate/internal/sys/files"
)

const (
	ourConfig = "conf/00-hnsgate.conflist"
	ourBinary = "bin/hnsgate-calico" + exe
)

func (n node) has(name string) bool { return exists(filepath.Join(n.root, name)) }

func (n node) remove(name string) { n.must(os.RemoveAll(filepath.Join(n.root, name))) }

func (n node) mustHave(names ...string) {
	n.t.Helper()
	for _, name := range names {
		if !n.has(name) {
			n.t.Errorf("%s is absent", name)
		}
	}
}

func (n node) mustLack(names ...string) {
	n.t.Helper()
	for _, name := range names {
		if n.has(name) {
			n.t.Errorf("%s is still there", name)
		}
	}
}

// breakRuntimeConfig makes detection fall back on folders that are not the runtime's.
func (n node) breakRuntimeConfig() {
	n.runtime.Dirs = containerd.Dirs{Conf: filepath.Join(n.root, "default"), Bin: filepath.Join(n.root, "default")}
	n.runtime.Fault = &answer.Fault{Text: "config.toml: line 3"}
}

// moveConfDir gives the runtime another config folder, which has a source.
func (n node) moveConfDir() {
	n.write("other/10-calico.conflist", theirs)
	n.runtime.Conf = filepath.Join(n.root, "other")
}

// installWithoutRecord leaves the node as a release without a record did, with or without its log.
func (n node) installWithoutRecord(f Flags, hasLog bool) {
	plan, err := n.plan("v1", f)
	n.do(plan, err)
	if hasLog {
		var log []byte
		for _, step := range plan.Steps {
			log = append(log, eventlog.Event{Time: time.Now(), Msg: eventlog.Reconciled, Seen: step.Description}.Line()...)
		}
		n.must(files.WritePrivate(n.DefaultLog(), log))
	}
	n.Remove("settings/applied.json")
}

// round does what the watcher does each second.
func (n node) round(in *Installer) Plan {
	n.t.Helper()
	in.Use(in.Reload())
	plan := in.Plan()
	n.do(plan, nil)
	return plan
}

// accidents are what can happen to the files that say where our config is. Each leaves one way to find it.
var accidents = map[string]func(node){
	"broken settings":      func(n node) { n.Write("settings/settings.json", "{,") },
	"deleted settings":     func(n node) { n.Remove("settings/settings.json") },
	"a broken record":      func(n node) { n.Write("settings/applied.json", "{,") },
	"a later record":       func(n node) { n.Write("settings/applied.json", `{"format": 2}`) },
	"a broken config.toml": node.breakRuntimeConfig,
	"broken settings and a broken config.toml": func(n node) {
		n.Write("settings/settings.json", "{,")
		n.breakRuntimeConfig()
	},
	"both files deleted": func(n node) {
		n.Remove("settings/settings.json")
		n.Remove("settings/applied.json")
	},
}

func TestTheWatcherKeepsOurConfigWorkingWhateverIsBroken(t *testing.T) {
	for name, accident := range accidents {
		t.Run(name, func(t *testing.T) {
			n := newNode(t)
			in := n.installer("v1", flags("timeout=5"))
			n.round(in)
			accident(n)
			n.remove(ourBinary)
			n.remove("conf/10-calico.conflist")
			n.write("conf/20-renamed.conflist", theirs)
			n.round(in)
			n.mustHave(ourBinary)
			if !strings.Contains(n.ours(), `"timeout":"5","source":"ROOT/conf/20-renamed.conflist"`) {
				t.Errorf("our config is %s", n.ours())
			}
			if again := n.round(in); len(again.Steps) > 0 {
				t.Errorf("the next round has the step %q", again.Steps[0].Description)
			}
		})
	}
}

func TestTheOffSwitchAndUninstallFindOurConfigWhateverIsBroken(t *testing.T) {
	for name, accident := range accidents {
		t.Run(name, func(t *testing.T) {
			n := newNode(t)
			n.do(n.plan("v1", flags("interface=E")))
			accident(n)
			n.do(n.plan("v1", flags("observe")))
			if !strings.Contains(n.ours(), `"interface":"E","timeout":"0s","onTimeout":"delegate"`) {
				t.Errorf("our config is %s", n.ours())
			}
			accident(n)
			n.do(n.loaded("").PlanRemoval())
			n.mustLack(ourConfig, ourBinary)
			left, err := os.ReadDir(n.SettingsDir())
			n.must(err)
			if len(left) > 0 {
				t.Errorf("the settings' folder still has %v", left)
			}
		})
	}
}

func TestAFolderThatOnlyTheSettingsNamedIsFoundWithoutThem(t *testing.T) {
	addComma := func(n node) {
		n.Write("settings/settings.json", strings.Replace(n.Read("settings/settings.json"), "\n}", ",\n}", 1))
	}
	for _, tc := range []struct {
		name              string
		hasRecord, hasLog bool
		accident          func(node)
	}{
		{name: "by the record, with broken settings", hasRecord: true, accident: accidents["broken settings"]},
		{name: "by the record, with deleted settings", hasRecord: true, accident: accidents["deleted settings"]},
		{name: "by what the broken settings still show", accident: addComma},
		{name: "by the log", hasLog: true, accident: accidents["deleted settings"]},
	} {
		t.Run(tc.name, func(t *testing.T) {
			n := newNode(t)
			named := Flags{"conf-dir": {n.runtime.Conf}}
			n.runtime.Conf = filepath.Join(n.root, "default")
			if tc.hasRecord {
				n.do(n.plan("v1", named))
			} else {
				n.installWithoutRecord(named, tc.hasLog)
			}
			tc.accident(n)
			n.do(n.installer("v1", flags("observe")).Plan(), nil)
			if !strings.Contains(n.ours(), "delegate") {
				t.Errorf("our config is %s", n.ours())
			}
		})
	}
}

func TestEachBrokenSettingsFileIsKept(t *testing.T) {
	n := newNode(t)
	n.do(n.plan("v1", nil))
	for _, name := range []string{"settings.json.broken", "settings.json.2.broken"} {
		n.Write("settings/settings.json", name)
		n.do(n.plan("v1", flags("observe")))
		if got := n.Read("settings/" + name); got != name {
			t.Errorf("%s has %q", name, got)
		}
	}
}

func TestOurConfigFollowsAChangeOfTheRuntimesFolder(t *testing.T) {
	n := newNode(t)
	in := n.installer("v1", nil)
	n.round(in)

	n.runtime.Conf = filepath.Join(n.root, "other")
	n.remove(ourBinary)
	plan := n.round(in)
	n.mustHave(ourConfig, ourBinary)
	if plan.Problem == nil {
		t.Error("the plan does not say that the new folder has no source")
	}

	n.moveConfDir()
	n.round(in)
	n.mustHave("other/00-hnsgate.conflist")
	n.mustLack(ourConfig)
	record, err := LoadRecord(n.Node)
	n.must(err)
	if len(record.ConfDirs) != 1 || record.ConfDirs[0] != n.runtime.Conf {
		t.Errorf("the record has the folders %q", record.ConfDirs)
	}
}

func TestUninstallNeverLeavesOurConfigWithoutItsBinary(t *testing.T) {
	seenAsUsual := func(n node) {
		n.runtime.OtherConfs = []string{n.runtime.Conf}
		n.moveConfDir()
	}
	for _, tc := range []struct {
		name                  string
		hasRecord, hasLog     bool
		accident              func(node)
		wantLeft, wantRefusal bool
	}{
		{name: "another conf_dir", hasRecord: true, accident: node.moveConfDir},
		{name: "another conf_dir, with only the log", hasLog: true, accident: node.moveConfDir},
		{name: "another conf_dir, from a usual place", accident: seenAsUsual},
		{name: "another conf_dir, with no trace", accident: node.moveConfDir, wantLeft: true},
		{name: "a broken config.toml, with only the log", hasLog: true, accident: node.breakRuntimeConfig},
		{name: "a broken config.toml, with no trace", accident: node.breakRuntimeConfig, wantLeft: true, wantRefusal: true},
	} {
		t.Run(tc.name, func(t *testing.T) {
			n := newNode(t)
			if tc.hasRecord {
				n.do(n.plan("v1", nil))
			} else {
				n.installWithoutRecord(nil, tc.hasLog)
			}
			tc.accident(n)
			plan, err := n.loaded("").PlanRemoval()
			if (err != nil) != tc.wantRefusal {
				t.Errorf("the error is %v", err)
			}
			n.do(plan, nil)
			if !tc.wantLeft {
				n.mustLack(ourConfig, ourBinary)
				return
			}
			n.mustHave(ourConfig, ourBinary)
			if err == nil && !strings.Contains(strings.Join(plan.Warnings, ""), "--conf-dir") {
				t.Errorf("the warnings are %q", plan.Warnings)
			}
		})
	}
}

func TestOurConfigGoesIfNothingShowsTheBinFolder(t *testing.T) {
	n := newNode(t)
	n.installWithoutRecord(nil, false)
	n.runtime.OtherConfs = []string{n.runtime.Conf}
	n.breakRuntimeConfig()
	n.round(n.loaded("v1"))
	n.mustLack(ourConfig)
}

func TestABrokenRuntimeConfigDoesNotUndoMaxConfNum(t *testing.T) {
	n := newNode(t)
	in := n.installer("v1", nil)
	n.round(in)
	n.runtime.MaxConfigs = 2
	n.round(in)
	n.runtime.MaxConfigs = 1
	n.breakRuntimeConfig()
	n.round(in)
	n.mustLack(ourConfig)
}

func TestARecordThatCannotBeWritten(t *testing.T) {
	block := func(n node) {
		n.Remove("settings/applied.json")
		n.Write("settings/applied.json/in-the-way", "")
	}
	t.Run("does not stop the off switch", func(t *testing.T) {
		n := newNode(t)
		n.do(n.plan("v1", nil))
		block(n)
		if err := n.installer("v1", flags("observe")).Plan().Apply(func(Step) {}); err == nil {
			t.Error("the failure is not reported")
		}
		if !strings.Contains(n.ours(), "delegate") {
			t.Errorf("our config is %s", n.ours())
		}
	})
	t.Run("keeps a new config from being written", func(t *testing.T) {
		n := newNode(t)
		block(n)
		if err := n.installer("v1", nil).Plan().Apply(func(Step) {}); err == nil {
			t.Error("the failure is not reported")
		}
		n.mustLack(ourConfig)
	})
}

func TestAWatcherHasNoSettingsAfterUninstall(t *testing.T) {
	n := newNode(t)
	in := n.installer("v1", nil)
	n.round(in)
	n.do(n.loaded("").PlanRemoval())
	if s := in.Reload(); s.Mode != "" {
		t.Errorf("it goes on with %s", s)
	}
	if !errors.Is(in.SettingsFault, os.ErrNotExist) {
		t.Errorf("the fault is %v", in.SettingsFault)
	}
}

func TestOurConfigGoesWhileTheSettingsNameAnAbsentPlugin(t *testing.T) {
	n := newNode(t)
	in := n.installer("v1", nil)
	n.round(in)
	n.Write("settings/settings.json", `{"format": 1, "mode": "observe", "readiness": {"plugin": "calico2"}}`)
	plan := n.round(in)
	n.mustLack(ourConfig)
	if plan.Problem == nil || !strings.Contains(plan.Problem.Error(), "correct readiness.plugin") {
		t.Errorf("the problem is %v", plan.Problem)
	}

	n.write("bin/calico2"+exe, "calico")
	n.round(in)
	n.mustHave(ourConfig)
}

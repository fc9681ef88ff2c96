package install

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/containernetworking/cni/pkg/invoke"

	"github.com/hnsgate/hnsgate/internal/host/hosttest"
	"github.com/hnsgate/hnsgate/internal/ops/confdir"
	"github.com/hnsgate/hnsgate/internal/ops/containerd"
	"github.com/hnsgate/hnsgate/internal/profile"
)

const theirs = `{"name": "k8s", "cniVersion": "1.0.0", "disableCheck": true, "plugins": [
	{"type": "calico", "vxlan_vni": 9007199254740993, "capabilities": {"dns": true}}, {"type": "portmap"}]}`

// node has the CNI folders below root. The fake host has its settings, its state and its log.
type node struct {
	*hosttest.Node
	t       *testing.T
	root    string
	runtime *containerd.Runtime // It is what detection finds.
}

// newNode has Calico installed. Programs are short texts.
func newNode(t *testing.T) node {
	root := t.TempDir()
	dirs := containerd.Dirs{Conf: filepath.Join(root, "conf"), Bin: filepath.Join(root, "bin")}
	n := node{Node: hosttest.New(t), t: t, root: root, runtime: &containerd.Runtime{Dirs: dirs, MaxConfigs: 1}}
	n.write("conf/10-calico.conflist", theirs)
	n.write("bin/calico"+exe, "calico")
	return n
}

func (n node) must(err error) {
	n.t.Helper()
	if err != nil {
		n.t.Fatal(err)
	}
}

func (n node) write(name, content string) {
	path := filepath.Join(n.root, name)
	n.must(os.MkdirAll(filepath.Dir(path), 0o755))
	n.must(os.WriteFile(path, []byte(content), 0o755))
}

// loaded returns an installer that has read what the node has stored.
func (n node) loaded(program string) *Installer {
	in := &Installer{Machine: n.Node, Profile: profile.Calico, Self: NewProgram(strings.NewReader(program), int64(len(program)))}
	in.Detect = func(given containerd.Dirs) containerd.Runtime {
		runtime := *n.runtime
		runtime.Conf = cmp.Or(given.Conf, runtime.Conf)
		return runtime
	}
	_, err := in.Load(containerd.Dirs{})
	n.must(err)
	return in
}

// installer has stored the settings as the flags change them.
func (n node) installer(program string, flags Flags) *Installer {
	in := n.loaded(program)
	settings := in.Settings.With(flags)
	n.do(in.PlanChange(settings), nil)
	in.Use(settings)
	return in
}

func (n node) plan(program string, flags Flags) (Plan, error) {
	plan := n.installer(program, flags).Plan()
	return plan, plan.Problem
}

// flags takes name=value, and a name alone for a switch.
func flags(line string) Flags {
	f := Flags{}
	for _, word := range strings.Fields(line) {
		name, value, hasValue := strings.Cut(word, "=")
		if !hasValue {
			value = "true"
		}
		f[name] = append(f[name], value)
	}
	return f
}

func (n node) do(plan Plan, err error) {
	n.t.Helper()
	n.must(err)
	n.must(plan.Apply(func(Step) {}))
}

// files returns the content of each file in the CNI folders, with ROOT in the place of their path.
func (n node) files() map[string]string {
	rootInJSON := strings.ReplaceAll(n.root, `\`, `\\`)
	files := map[string]string{}
	n.must(fs.WalkDir(os.DirFS(n.root), ".", func(path string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() {
			data, _ := os.ReadFile(filepath.Join(n.root, path))
			files[path] = strings.ReplaceAll(string(data), rootInJSON, "ROOT")
		}
		return err
	}))
	return files
}

// runs returns the program that a runtime would start now, found by libcni and os/exec.
func (n node) runs() string {
	paths, err := confdir.List(filepath.Join(n.root, "conf"))
	n.must(err)
	file, err := confdir.Load(paths[0])
	n.must(err)
	path, err := invoke.FindInPath(file.Entries[0].Text("type"), []string{filepath.Join(n.root, "bin")})
	n.must(err)
	path, err = exec.LookPath(path)
	n.must(err)
	program, err := os.ReadFile(path)
	n.must(err)
	return string(program)
}

func (n node) mustRun(want string) {
	n.t.Helper()
	if got := n.runs(); got != want {
		n.t.Errorf("the node runs %q, want %q", got, want)
	}
}

// ours returns our config without white space, and with slashes in its paths.
func (n node) ours() string {
	return strings.NewReplacer(" ", "", "\n", "", `\\`, "/").Replace(n.files()["conf/00-hnsgate.conflist"])
}

func TestTheConflistIsTheSourceWithOneEntryWrapped(t *testing.T) {
	n := newNode(t)
	n.do(n.plan("v1", flags("observe node-ip=192.0.2.1")))
	const want = `{"name":"k8s","cniVersion":"1.0.0","disableCheck":true,"plugins":[{"type":"hnsgate-calico","vxlan_vni":9007199254740993,"capabilities":{"dns":true},` +
		`"readiness":{"nodeIP":"192.0.2.1","timeout":"0s","onTimeout":"delegate","source":"ROOT/conf/10-calico.conflist"},` +
		`"hnsgate/chain":{"after":["portmap"]}},{"type":"portmap"}]}`
	if n.ours() != want {
		t.Errorf("our config is %s", n.ours())
	}
	if source := n.files()["conf/10-calico.conflist"]; source != theirs {
		t.Errorf("the source has become %s", source)
	}
}

// settings returns our config's readiness block without the source.
func (n node) settings() string {
	plan, _ := n.plan("v1", nil)
	return strings.Join(strings.Fields(string(plan.Ours.Readiness.Without("source").Bytes())), "")
}

func TestASettingStaysUntilItIsChanged(t *testing.T) {
	n := newNode(t)
	const observing = `{"timeout":"0s","onTimeout":"delegate"}`
	for _, step := range []struct{ flags, want string }{
		{"", `{}`},
		{"timeout=5 interface=E*", `{"timeout":"5","interface":"E*"}`},
		{"observe", `{"timeout":"0s","interface":"E*","onTimeout":"delegate"}`},
		{"skip=DNS,dns interface=", `{"timeout":"0s","skip":["dns"],"onTimeout":"delegate"}`},
		{"", `{"timeout":"0s","skip":["dns"],"onTimeout":"delegate"}`},
		{"enforce skip=", `{"timeout":"5"}`},
		{"observe timeout=8s", `{"timeout":"8s","onTimeout":"delegate"}`},
		{"observe", observing},
		{"observe timeout=0", `{"timeout":"0","onTimeout":"delegate"}`},
		{"enforce", `{"timeout":"5"}`},
		{"observe timeout=", observing},
		{"observe=false", `{}`},
	} {
		n.do(n.plan("v1", flags(step.flags)))
		if n.settings() != step.want {
			t.Fatalf("%s: got %s, want %s", step.flags, n.settings(), step.want)
		}
	}
}

func TestWhatWasAddedByHandStaysAndTheSkipFileIsFoldedIn(t *testing.T) {
	n := newNode(t)
	n.write("bin/calico-v3"+exe, "calico")
	n.write("conf/00-hnsgate.conflist", `{"plugins": [{"type": "hnsgate-calico", "readiness": {"plugin": "calico-v3", "skip": ["bot"]}}, {"type": "istio-cni"}]}`)
	n.write("conf/hnsgate.skip", "dns\r\nbot\r\n")
	n.do(n.plan("v1", nil))
	n.mustLack("conf/hnsgate.skip")
	if got := n.settings(); got != `{"plugin":"calico-v3","skip":["bot","dns"]}` {
		t.Errorf("the readiness block is %s", got)
	}
}

func TestWhatAnotherInstallerAppendsIsKept(t *testing.T) {
	n := newNode(t)
	n.do(n.plan("v1", nil))
	n.write("conf/00-hnsgate.conflist", strings.NewReplacer("ROOT", strings.ReplaceAll(n.root, `\`, `\\`), `"type": "portmap"`, `"type": "portmap"}, {"type": "istio-cni"`).
		Replace(n.files()["conf/00-hnsgate.conflist"]))
	n.write("conf/10-calico.conflist", strings.Replace(theirs, "portmap", "bandwidth", 1))
	n.do(n.plan("v1", nil))
	if !strings.HasSuffix(n.ours(), `}},{"type":"bandwidth"},{"type":"istio-cni"}]}`) {
		t.Errorf("got %s", n.ours())
	}
}

func TestTheSettingsOutliveAnEmptiedFolder(t *testing.T) {
	n := newNode(t)
	n.do(n.plan("v1", flags("observe")))
	n.Remove("state")
	n.must(os.RemoveAll(filepath.Join(n.root, "conf")))
	n.write("conf/10-calico.conflist", theirs)
	n.do(n.plan("v1", nil))
	if !strings.Contains(n.settings(), "delegate") {
		t.Errorf("got %s", n.settings())
	}
}

func TestTheOffSwitchWorksWhileTheSourceIsBroken(t *testing.T) {
	n := newNode(t)
	n.do(n.plan("v1", nil))
	n.write("conf/10-calico.conflist", "{")
	n.must(os.Chtimes(filepath.Join(n.root, "conf/10-calico.conflist"), time.Time{}, time.Now().Add(-time.Hour)))
	plan, _ := n.plan("v1", flags("observe"))
	n.do(plan, nil)
	if !strings.Contains(n.ours(), "delegate") {
		t.Errorf("got %q", n.files())
	}
}

func TestAConfigThatWasEditedByHandGetsItsBinaryBack(t *testing.T) {
	n := newNode(t)
	edited := strings.Replace(theirs, "calico", "calico-win", 1)
	n.write("conf/10-calico.conflist", edited)
	plan, _ := n.plan("v1", nil)
	n.do(plan, nil)
	n.mustRun("v1")
	n.mustLack(ourConfig)
	if source := n.files()["conf/10-calico.conflist"]; source != edited {
		t.Errorf("the source has become %s", source)
	}
}

func TestOurCopyOfTheDeepestSourceIsWrittenOnce(t *testing.T) {
	n := newNode(t)
	n.write("conf/05.conf", `{"name": "k8s", "type": "calico", "a": `+strings.Repeat("[", 31)+strings.Repeat("]", 31)+"}")
	n.do(n.plan("v1", nil))
	plan, err := n.plan("v1", nil)
	n.must(err)
	if len(plan.Steps) > 0 {
		t.Errorf("the next plan has %d steps", len(plan.Steps))
	}
}

func TestOursSortsAheadOfAnyLikelyName(t *testing.T) {
	n := newNode(t)
	for _, name := range []string{"00-calico.conf", "0-calico.conf", "0-0-a.conf"} {
		n.do(n.plan("v1", nil))
		n.write("conf/"+name, `{"name": "k8s", "type": "calico"}`)
		n.do(n.plan("v1", nil))
		paths, _ := confdir.List(filepath.Join(n.root, "conf"))
		n.mustRun("v1")
		if slices.ContainsFunc(paths[1:], confdir.IsOwn) {
			t.Errorf("%s: the folder has a second config of ours: %q", name, paths)
		}
	}
}

func TestKilledAtAnyStep(t *testing.T) {
	install := func(program string) func(node) (Plan, error) {
		return func(n node) (Plan, error) { return n.plan(program, nil) }
	}
	uninstall := func(n node) (Plan, error) { return n.loaded("").PlanRemoval() }
	for _, tc := range []struct {
		name      string
		installed bool
		run       func(node) (Plan, error)
		want      string
	}{
		{"install", false, install("v2"), "v2"},
		{"upgrade", true, install("v2"), "v2"},
		{"uninstall", true, uninstall, "calico"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			prepare := func() (node, []Step) {
				n := newNode(t)
				if tc.installed {
					n.do(install("v1")(n))
				}
				plan, err := tc.run(n)
				n.must(err)
				return n, plan.Steps
			}
			whole, steps := prepare()
			before := whole.runs()
			whole.do(Plan{Steps: steps}, nil)
			if whole.runs() != tc.want {
				t.Errorf("%s: the node runs %s", tc.name, whole.runs())
			}
			again, err := tc.run(whole)
			whole.must(err)
			if len(again.Steps) > 0 {
				t.Errorf("a second run plans to %s", again.Steps[0].Description)
			}
			for done := range steps {
				n, steps := prepare()
				n.do(Plan{Steps: steps[:done]}, nil)
				if got := n.runs(); got != before && got != tc.want {
					t.Errorf("%s, killed before %q: the node runs %q", tc.name, steps[done].Description, got)
				}
				n.write("conf/00-hnsgate.conflist.123.tmp", "{")
				n.write("bin/hnsgate-calico"+exe+".123.tmp", "v")
				n.do(tc.run(n))
				if !maps.Equal(n.files(), whole.files()) {
					t.Errorf("%s, killed before %q and run again: %q", tc.name, steps[done].Description, n.files())
				}
			}
		})
	}
}

func TestRefusals(t *testing.T) {
	for _, tc := range []struct{ name, file, content, want string }{
		{"a NAT config", "conf/0-containerd-nat.conf", `{"name": "nat", "type": "nat"}`, "is a NAT config, probably left by containerd's installer: delete it"},
		{"another CNI's config", "conf/07-flannel.conf", `{"name": "f", "type": "flannel"}`, "which calico-win does not wrap: use flannel-win"},
		{"broken JSON", "conf/10-calico.conflist", "{\n\"name\": ", "10-calico.conflist: line 2"},
		{"wrapped by hand", "conf/10-calico.conflist", strings.Replace(theirs, "calico", "calico-win", 1), "names calico-win already"},
		{"no config", "conf/10-calico.conflist", "", "there is no CNI config"},
		{"nested too deep", "conf/10-calico.conflist", `{"a":` + strings.Repeat("[", 9000) + strings.Repeat("]", 9000) + "}", "nested over 32 levels"},
		{"no real plugin", "bin/calico" + exe, "", "the real plugin is absent"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			n := newNode(t)
			n.write(tc.file, tc.content)
			if tc.content == "" {
				n.must(os.Remove(filepath.Join(n.root, tc.file)))
			}
			_, err := n.plan("v1", nil)
			r, ok := errors.AsType[*refusal](err)
			if !ok {
				t.Fatalf("got %v, which is no refusal", err)
			}
			if r.remedy == "" {
				t.Errorf("%v has no remedy", err)
			}
			if !strings.Contains(err.Error(), tc.want) {
				t.Errorf("got %v, want %s", err, tc.want)
			}
		})
	}
}

func TestARefusalStillPlansToRestoreTheBinary(t *testing.T) {
	n := newNode(t)
	n.do(n.plan("v1", nil))
	n.must(os.RemoveAll(filepath.Join(n.root, "bin")))
	n.write("bin/other", "")
	n.write("conf/10-calico.conflist", "{")
	plan, err := n.plan("v1", nil)
	n.do(plan, nil)
	if err == nil {
		t.Error("the broken source is not reported")
	}
	n.mustRun("v1")
}

func TestUninstallKeepsABinaryThatAnEditedConfigNeeds(t *testing.T) {
	n := newNode(t)
	n.write("conf/05-mine.conf", `{"name": "k8s", "type": "hnsgate-calico"}`)
	if _, err := n.installer("", nil).PlanRemoval(); err == nil || !strings.Contains(err.Error(), "05-mine.conf names calico-win") {
		t.Errorf("got %v", err)
	}
}

func TestAnEditToOurConfigIsUndoneWithAHint(t *testing.T) {
	n := newNode(t)
	n.do(n.plan("v1", flags("timeout=5")))
	n.must(os.Chtimes(SettingsPath(n.Node), time.Time{}, time.Now().Add(-time.Minute)))
	path := filepath.Join(n.root, "conf/00-hnsgate.conflist")
	data, err := os.ReadFile(path)
	n.must(err)
	n.must(os.WriteFile(path, bytes.Replace(data, []byte(`"5"`), []byte(`"9"`), 1), 0o600))
	plan, err := n.plan("v1", nil)
	n.do(plan, err)
	if got := n.settings(); got != `{"timeout":"5"}` {
		t.Errorf("the readiness block is %s", got)
	}
	if !strings.HasSuffix(fmt.Sprint(plan.Warnings), "make it in "+SettingsPath(n.Node)+"]") {
		t.Errorf("the warnings are %q", plan.Warnings)
	}
	if plan, _ := n.plan("v1", flags("timeout=7")); plan.Warnings != nil {
		t.Errorf("after a change of the settings: %q", plan.Warnings)
	}
}

func TestAnotherConfigFolderLeavesNoConfigInTheOldOne(t *testing.T) {
	n := newNode(t)
	n.do(n.plan("v1", nil))
	n.write("other/10-calico.conflist", theirs)
	n.do(n.plan("v1", Flags{"conf-dir": {filepath.Join(n.root, "other")}}))
	n.mustLack(ourConfig)
	n.mustHave("other/00-hnsgate.conflist")
}

type fullDisk struct{}

func (fullDisk) ReadAt([]byte, int64) (int, error) { return 0, errors.New("no space left on device") }

func TestABinaryThatCannotBeWrittenTakesOurConfigAwayOnlyIfPodsWouldFail(t *testing.T) {
	for _, tc := range []struct{ name, binary, wantRunning string }{
		{name: "the old binary still starts", binary: "v1", wantRunning: "v1"},
		{name: "the old binary is empty", binary: "", wantRunning: "calico"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			n := newNode(t)
			n.do(n.plan("v1", nil))
			n.write(ourBinary, tc.binary)
			in := n.installer("", flags("observe"))
			in.Self = NewProgram(fullDisk{}, 9)
			if err := in.Plan().Apply(func(Step) {}); err == nil {
				t.Error("the failure is not reported")
			}
			n.mustRun(tc.wantRunning)
			if tc.binary != "" && !strings.Contains(n.ours(), "delegate") {
				t.Errorf("our config does not observe: %s", n.ours())
			}

			// Now there is room again.
			n.do(n.plan("v2", nil))
			n.mustRun("v2")
		})
	}
}

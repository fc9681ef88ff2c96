package cniplugin

import (
	"cmp"
	"encoding/json"
	"os"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/hnsgate/hnsgate/internal/cli/host/hosttest"
	"github.com/hnsgate/hnsgate/internal/containerd"
	"github.com/hnsgate/hnsgate/internal/eventlog"
	"github.com/hnsgate/hnsgate/internal/install"
	"github.com/hnsgate/hnsgate/internal/netconf"
	"github.com/hnsgate/hnsgate/internal/netconf/jsonobj"
	"github.com/hnsgate/hnsgate/internal/profile"
	"github.com/hnsgate/hnsgate/internal/sys/text"
)

const ours = "net.d/00-hnsgate.conflist"

// installed is a flannel node on which install has run. Its files have the real time, so these tests use it too.
type installed struct {
	*hosttest.Node
	t *testing.T
}

func newInstalled(t *testing.T, chained string) installed {
	n := installed{hosttest.New(t), t}
	n.writeSource(chained)
	n.Write(ours, n.Entry("flannel-win", ""))
	in := install.Installer{Profile: profile.Flannel, Runtime: containerd.Runtime{Dirs: containerd.Dirs{Conf: n.Path("net.d")}, MaxConfigs: 1}, Options: &install.Options{}}
	plan, err := in.Plan()
	err = cmp.Or(err, plan.Apply(func(install.Step) {}))
	if err != nil {
		t.Fatal(err)
	}
	return n
}

func (n installed) writeSource(chained string) {
	n.Write("net.d/10.conflist", `{"name": "n", "cniVersion": "1.0.0", "plugins": [`+n.Entry("flannel", "")+chained+`]}`)
}

// load is the runtime loading its config. It returns what that passes to the wrapper, and the types in the list.
func (n installed) load() (entry, types string) {
	paths, _ := netconf.List(n.Path("net.d"))
	file, err := netconf.Load(paths[0])
	if err != nil {
		n.t.Fatal(err)
	}
	for _, e := range file.Entries {
		types += " " + netconf.Type(e)
	}
	return string(file.Passed(0).Bytes()), types[1:]
}

func (n installed) expect(verb, entry string, retry bool) {
	n.t.Helper()
	if got := serve(n.t, n.Node, profile.Flannel, verb, entry); (got.code == 11 && strings.HasPrefix(got.err, text.RetrySoon)) != retry || !retry && got.err != "" {
		n.t.Fatalf("%s: got %+v", verb, got)
	}
}

func TestWhatAnotherInstallerAppendsIsKept(t *testing.T) {
	n := newInstalled(t, `, {"type": "portmap"}`)
	var list map[string]any // as Istio reads and writes it
	if err := json.Unmarshal([]byte(n.Read(ours)), &list); err != nil {
		t.Fatal(err)
	}
	list["plugins"] = append(list["plugins"].([]any), map[string]string{"type": "istio-cni"})
	appended, _ := json.Marshal(list)
	n.Write(ours, string(appended))
	entry, _ := n.load()
	n.expect("ADD", entry, false)
	if n.Read(ours) != string(appended) {
		t.Fatalf("it was rewritten: %s", n.Read(ours))
	}

	n.writeSource(`, {"type": "bandwidth"}`)
	n.expect("ADD", entry, true)
	if _, types := n.load(); types != "flannel-win bandwidth istio-cni" {
		t.Errorf("the list has %s", types)
	}
}

func TestACallFromTheOldListIsTriedAgainButNotForEver(t *testing.T) {
	n := newInstalled(t, "")
	old, _ := n.load()
	n.writeSource(`, {"type": "portmap"}`)
	n.expect("STATUS", old, false)
	n.expect("ADD", old, true)
	current, _ := n.load()
	n.expect("ADD", current, false)

	if err := os.Chtimes(n.Path(ours), time.Time{}, time.Now().Add(-reloadWindow)); err != nil {
		t.Fatal(err)
	}
	n.expect("ADD", old, false)
}

func TestASourceThatArrivesChangedDuringTheWait(t *testing.T) {
	n := newInstalled(t, "")
	entry, _ := n.load()
	n.Write("net.d/10.conflist", "")
	go func() {
		for !strings.Contains(n.Read("log"), eventlog.Waiting) {
			runtime.Gosched()
		}
		n.writeSource(`, {"type": "portmap"}`)
	}()
	n.expect("ADD", entry, true)
	if len(n.Started()) > 0 {
		t.Error("the plugin ran without portmap")
	}
}

func TestAListOfTheFirstReleaseCausesNoRetry(t *testing.T) {
	n := newInstalled(t, `, {"type": "portmap"}`)
	released := regexp.MustCompile(`(?s),\s*"hnsgate/chain": \{.*?\}`).ReplaceAllString(n.Read(ours), "")
	n.Write(ours, released)
	entry, _ := n.load()
	n.expect("ADD", entry, false)
	if strings.Contains(released, "chain\"") || n.Read(ours) != released {
		t.Errorf("got %s", n.Read(ours))
	}
}

func TestAConfigWrappedByHandIsNeverTouched(t *testing.T) {
	n := newInstalled(t, "")
	if err := os.Rename(n.Path(ours), n.Path("net.d/00-mine.conflist")); err != nil {
		t.Fatal(err)
	}
	before := n.Read("net.d/00-mine.conflist")
	n.writeSource(`, {"type": "portmap"}`)
	entry, _ := n.load()
	n.expect("ADD", entry, false)
	if n.Read("net.d/00-mine.conflist") != before || n.Read(ours) != "" {
		t.Error("the folder was changed")
	}
}

func TestOnlyWhatTheRuntimeMustRereadCostsARetry(t *testing.T) {
	for _, tc := range []struct {
		name         string
		old, changed string
		retry        bool
	}{
		{"a key of the delegate", `"type": "win-overlay"`, `"type": "win-overlay", "new": 1`, false},
		{"the capabilities", `"mode"`, `"capabilities": {"dns": true}, "mode"`, true},
		{"the name", `"name": "n"`, `"name": "m"`, true},
		{"the CNI version", `"1.0.0", "plugins"`, `"0.4.0", "plugins"`, true},
	} {
		t.Run(tc.name, func(t *testing.T) {
			n := newInstalled(t, "")
			entry, _ := n.load()
			before := n.Read(ours)
			n.Write("net.d/10.conflist", strings.Replace(n.Read("net.d/10.conflist"), tc.old, tc.changed, 1))
			for range 2 { // the second is of a runtime that has not reloaded yet
				n.expect("ADD", entry, tc.retry)
			}
			if n.Read(ours) == before || !tc.retry && !strings.Contains(string(n.Started()[0].Stdin), `"new"`) {
				t.Errorf("%s was not taken up", tc.changed)
			}
		})
	}
}

func TestAChangeOfTheSourcesArgsReachesTheRealPlugin(t *testing.T) {
	n := newInstalled(t, "")
	source := n.Read("net.d/10.conflist")
	for i, args := range []string{`{"a":1}`, `{"a":2}`} {
		n.Write("net.d/10.conflist", strings.Replace(source, `"mode"`, `"args": `+args+`, "mode"`, 1))
		old, _ := n.load()
		n.expect("ADD", old, true)
		current, _ := n.load()
		n.expect("ADD", current, false)
		got, _ := jsonobj.Parse(n.Started()[i].Stdin)
		if !jsonobj.Equal(got.Get("args"), []byte(args)) {
			t.Errorf("the real plugin got %s, want %s", got.Get("args"), args)
		}
	}
}

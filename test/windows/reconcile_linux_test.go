package windows

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/hnsgate/hnsgate/test/agent"
	"github.com/hnsgate/hnsgate/test/build"
	"github.com/hnsgate/hnsgate/test/node"
)

// secondTry is what containerd and kubelet do with a pod whose first ADD updates the config.
func secondTry(t *testing.T, s node.Site, pod string) agent.Result {
	t.Helper()
	fails(t, s.Call("ADD", pod), 11, "network is not ready")
	succeeds(t, s.Call("RELOAD", ""))
	succeeds(t, s.Call("DEL", pod))
	return s.Call("ADD", pod)
}

func TestOurConfigFollowsItsSource(t *testing.T) {
	s := deploy(t, node.RKE2Calico)
	s.BringUp()
	s.Put("recorder", s.Exe("portmap"))
	s.Put("recorder", s.Exe("other"))
	install(t, s, "--timeout", "2", "--skip", "node-ip")
	lastInput := func() string {
		calls := s.Recorder("calico").Calls("ADD")
		return calls[len(calls)-1].Stdin
	}
	list := func(name, more string) string {
		return `{"name": "` + name + `", "cniVersion": "0.3.1", "plugins": [` + s.Unwrapped() + more + `]}`
	}

	s.Remove(s.ConfPath())
	s.Write(s.ConfPath()+"list", list("Calico", ""))
	getsAddress(t, s.Call("ADD", "renamed"))
	succeeds(t, s.Call("RELOAD", ""))
	contains(t, s.Read(s.Conf+ours), "10-calico.conflist", `"timeout": "2"`, "node-ip")

	s.Write(s.ConfPath()+"list", list("Calico", `, {"type": "portmap"}`))
	exits(t, doctor(s), 0, "warn    follows")
	getsAddress(t, secondTry(t, s, "chained"))
	if len(s.Recorder("portmap").Calls("ADD")) != 1 {
		t.Error("portmap has not run")
	}
	s.Write(s.ConfPath()+"list", list("pods", ""))
	getsAddress(t, secondTry(t, s, "named"))
	if len(s.Recorder("portmap").Calls("ADD")) != 1 || !strings.Contains(lastInput(), `"name":"pods"`) {
		t.Errorf("portmap is still chained, or calico got %s", lastInput())
	}

	s.Write(s.Conf+`\05-between.conf`, strings.Replace(s.Unwrapped(), "4096", "4097", 1))
	getsAddress(t, secondTry(t, s, "between")) // it has the first name again
	contains(t, lastInput(), "4097")

	before := s.Read(s.Conf + ours)
	for _, half := range []string{"", "{"} {
		s.Write(s.Conf+`\05-between.conf`, half)
		timesOut(t, s.Call("ADD", "half"), 2*time.Second, "source: ")
		if s.Read(s.Conf+ours) != before {
			t.Fatal("ours did not stay")
		}
	}

	s.Write(s.Conf+`\05-between.conf`, `{"name": "n", "cniVersion": "0.3.1", "type": "other"}`)
	getsAddress(t, secondTry(t, s, "foreign"))
	if s.Read(s.Conf+ours) != "" || len(s.Recorder("other").Calls("ADD")) != 1 {
		t.Errorf("the folder has %v", s.List(s.Conf))
	}
	contains(t, s.Read(node.LogFile), `"msg":"mended"`, "withdraw")
}

func TestABurstAfterAChangeStartsByItsSecondTry(t *testing.T) {
	s := deployAlone(t, node.RKE2Calico)
	s.BringUp()
	install(t, s)
	s.Put("recorder", s.Exe("other"))
	s.Remove(s.ConfPath())
	s.Write(s.Conf+`\20-other.conf`, `{"name": "n", "cniVersion": "0.3.1", "type": "other"}`)
	var adds []<-chan agent.Result
	for i := range 8 {
		adds = append(adds, s.Add(fmt.Sprint("pod", i)))
	}
	for _, add := range adds {
		r := <-add
		fails(t, r, 11, "network is not ready")
		if r.Took() > slack {
			t.Errorf("held for %s: %s", r.Took(), r.Err)
		}
	}
	succeeds(t, s.Call("RELOAD", ""))
	getsAddress(t, s.Call("ADD", "pod0"))
}

func TestAnUnwritableConfigFolderFailsNoPod(t *testing.T) {
	s := deploy(t, node.RKE2Calico)
	s.BringUp()
	s.Put("recorder", s.Exe("other"))
	install(t, s)
	s.MakeReadOnly(s.Conf) // for the node, and not for this test
	s.Remove(s.ConfPath())
	s.Write(s.Conf+`\20-calico.conf`, s.Unwrapped())
	getsAddress(t, s.Call("ADD", "renamed"))
	s.Write(s.Conf+`\20-calico.conf`, `{"name": "n", "cniVersion": "0.3.1", "type": "other"}`)
	getsAddress(t, s.Call("ADD", "foreign"))
	succeeds(t, s.Call("DEL", "foreign"))
	if len(s.Recorder("other").Calls()) != 2 || s.Read(s.Conf+ours) == "" {
		t.Errorf("the other CNI got %+v", s.Recorder("other").Calls())
	}
}

func TestRacingCommandsAllSucceed(t *testing.T) {
	s := deployAlone(t, node.RKE2Flannel)
	s.BringUp()
	old, next := release(s, 1), release(s, 2)
	for round := range 12 {
		var racing []node.Process
		for _, args := range [][]string{{old, "install"}, {next, "install"}, {old, "uninstall"}}[:2+round%2] {
			racing = append(racing, s.Start(agent.Command{Args: args}))
		}
		for _, p := range racing {
			exits(t, p.Wait(), 0)
		}
		if binary := s.Read(installed(s)); (s.Read(s.Conf+ours) == "") != (binary == "") || binary != "" && binary != s.Read(old) && binary != s.Read(next) {
			t.Fatalf("round %d: %v and %v", round, s.List(s.Conf), s.List(s.Bin))
		}
	}
}

func TestThereIsOneWatcher(t *testing.T) {
	s := deploy(t, node.RKE2Flannel)
	s.BringUp()
	watch := func(args ...string) node.Process {
		return s.Start(agent.Command{Args: append([]string{tool(s)}, args...)})
	}
	first := watch("install", "--watch", "--observe")
	says(t, first, "the node is ready")
	second := watch("install", "--watch")
	says(t, second, fmt.Sprintf("process %d (flannel-win install --watch --observe)", first.Peek().PID))
	contains(t, changesNothing(t, s, 1, tool(s), "install"), "the change would be undone")
	changesNothing(t, s, 0, tool(s), "install", "--observe")

	first.Kill()
	says(t, second, `dropped, because their flags were left out: "timeout":"0s", "onTimeout":"delegate"`)
	second.Kill()
	off := watch("uninstall", "--watch")
	says(t, off, `stays at `+node.LogFile)
	build.Eventually(t, "it is the node's watcher", func() bool { return s.Run(tool(s), "install", "--dry-run").ExitCode == 1 })
	if s.Read(s.Conf+ours) != "" || s.Read(installed(s)) != "" {
		t.Errorf("left: %v and %v", s.List(s.Conf), s.List(s.Bin))
	}
}

// linkBin makes the bin folder a link, as RKE2's is, and returns what an upgrade does to it.
func linkBin(t *testing.T, s node.Site) (upgrade func()) {
	bin, version := s.Path(s.Bin), 0
	build.Must(t, os.Rename(bin, bin+"-v0"))
	build.Must(t, os.Symlink(bin+"-v0", bin))
	return func() {
		version++
		for _, name := range s.Plugins {
			s.Put(name, fmt.Sprintf(`%s-v%d\%s.exe`, s.Bin, version, name))
		}
		build.Must(t, os.Symlink(fmt.Sprint(bin, "-v", version), bin+"-next"))
		build.Must(t, os.Rename(bin+"-next", bin))
	}
}

func TestTheServiceOutlivesUpgradesAndReboots(t *testing.T) {
	s := deploy(t, node.RKE2Flannel)
	s.BringUp()
	upgrade := linkBin(t, s)
	const program = `C:\Program Files\hnsgate\flannel-win.exe`
	restored := func() {
		t.Helper()
		upgrade()
		build.Eventually(t, "the service restores the binary", func() bool { return s.Read(installed(s)) == s.Read(program) })
	}
	exits(t, s.Run(tool(s), "install", "--service=false"), 0, "warning: ", "is a link")
	if s.Read(program) != "" {
		t.Fatal("the service was not declined")
	}
	exits(t, s.Run(tool(s), "install", "--observe", "--interface", "Ether* 2"), 0, "start the service hnsgate")
	exits(t, s.Run(tool(s), "install", "--observe", "--interface", "Ether* 2"), 0, "nothing to change")
	restored()
	exits(t, s.Run(tool(s), "install", "--service=false"), 1, "would be undone", "--interface=Ether* 2")

	next := release(s, 2)
	exits(t, s.Run(next, "install", "--metrics-file", `C:\metrics\hnsgate.prom`), 0, "the service loses these flags, because they were left out: --observe --interface=")
	s.Remove(`C:\download`)
	s.Reboot()
	s.BringUp()
	restored()
	if !strings.HasSuffix(s.Read(installed(s)), "2") || strings.Contains(s.Read(s.Conf+ours), `"onTimeout"`) {
		t.Error("the service is the old one, or has the old flags")
	}
	getsAddress(t, s.Call("ADD", "web"))
	build.Eventually(t, "it reports", func() bool { return strings.Contains(s.Read(`C:\metrics\hnsgate.prom`), "hnsgate_ready 1") })
	contains(t, s.Read(node.LogFile), "the node is ready", `"msg":"mended"`)

	exits(t, s.Run(tool(s), "uninstall"), 0, "remove the service")
	s.Reboot()
	exits(t, s.Run(tool(s), "uninstall"), 0, "nothing to change")
	if len(s.Processes(`Files\hnsgate`)) > 0 || s.Read(program) != "" || len(s.List(s.Conf)) != 1 || len(s.List(s.Bin)) != len(s.Plugins) {
		t.Errorf("left: %v and %v", s.List(s.Conf), s.List(s.Bin))
	}
}

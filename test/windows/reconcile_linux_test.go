package windows

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/hnsgate/hnsgate/test/agent"
	"github.com/hnsgate/hnsgate/test/build"
	"github.com/hnsgate/hnsgate/test/node"
)

func TestTheWatcherFollowsTheSourceAndNoPodDoes(t *testing.T) {
	s := deploy(t, node.RKE2Calico)
	s.BringUp()
	s.Put("recorder", s.Exe("portmap"))
	install(t, s, "--timeout", "2", "--skip", "node-ip")
	exits(t, unwrapLines(doctor(s)), 0, "warn follows no watcher is running", "run calico-win install")
	before := s.Read(s.Conf + ours)
	s.Write(s.ConfPath(), strings.Replace(s.Unwrapped(), "4096", "4097", 1))
	getsAddress(t, s.Call("ADD", "web"))
	if calls := s.Recorder("calico").Calls("ADD"); !strings.Contains(calls[0].Stdin, "4097") || s.Read(s.Conf+ours) != before {
		t.Fatalf("calico got %s, and our config is %s", calls[0].Stdin, s.Read(s.Conf+ours))
	}

	exits(t, s.Run(tool(s), "install", "--service"), 0, "start the service hnsgate")
	exits(t, unwrapLines(doctor(s)), 0, "ok follows")
	becomes := func(text string) {
		t.Helper()
		build.Eventually(t, "our config has "+text, func() bool { return strings.Contains(s.Read(s.Conf+ours), text) })
		contains(t, s.Read(s.Conf+ours), `"timeout": "2"`, "node-ip")
		// The file may still be locked by its rename. The service then makes containerd load it again.
		build.Eventually(t, "the runtime loads it", func() bool { return s.Call("RELOAD", "").Err == "" })
	}
	s.Remove(s.ConfPath())
	s.Write(s.ConfPath()+"list", `{"name": "Calico", "cniVersion": "0.3.1", "plugins": [`+s.Unwrapped()+`, {"type": "portmap"}]}`)
	becomes("portmap")
	getsAddress(t, s.Call("ADD", "chained"))
	if len(s.Recorder("portmap").Calls("ADD")) != 1 {
		t.Error("portmap has not run")
	}
	s.Write(s.Conf+`\05-between.conf`, `{"name": "n", "cniVersion": "0.3.1", "type": "other"}`)
	build.Eventually(t, "it is withdrawn", func() bool { return s.Read(s.Conf+ours) == "" })
	s.Remove(s.Conf)
	s.Write(s.ConfPath(), s.Unwrapped())
	becomes(`10-calico.conf"`)
}

func TestTheBinaryOfAConfigThatWasEditedByHandStays(t *testing.T) {
	s := deploy(t, node.RKE2Flannel)
	s.BringUp()
	s.Wrap("")
	upgrade := linkBin(t, s)
	exits(t, unwrapLines(doctor(s)), 0, "warn wrapper the bin folder is a link")
	upgrade()
	exits(t, s.Run(tool(s), "install", "--observe"), 1, `"readiness": {"timeout":"0s","onTimeout":"delegate"}`)
	exits(t, s.Run(tool(s), "install"), 0, "stays as it is")
	getsAddress(t, s.Call("ADD", "web"))
	upgrade()
	build.Eventually(t, "the service restores the binary", func() bool { return s.Read(installed(s)) != "" })
	if s.Read(s.ConfPath()) != s.Config() || len(s.List(s.Conf)) != 1 {
		t.Errorf("the folder has %v", s.List(s.Conf))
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
	watch := func() node.Process { return s.Start(agent.Command{Args: []string{tool(s), "install", "--watch"}}) }
	first := watch()
	says(t, first, "the node is ready")
	second := watch()
	says(t, second, fmt.Sprintf("process %d (flannel-win install --watch)", first.Peek().PID))
	changesNothing(t, s, 0, tool(s), "install")
	exits(t, s.Run(release(s, 2), "install"), 0, "keeps its own version installed")
	build.Eventually(t, "the watcher's binary is back", func() bool { return s.Read(installed(s)) == s.Read(tool(s)) })
	exits(t, s.Run(tool(s), "install", "--observe"), 0, "mode observe")
	first.Kill()
	says(t, second, "settings: mode observe")
	contains(t, s.Read(s.Conf+ours), `"onTimeout"`)
	if s.Read(serviceProgram(s)) != "" {
		t.Error("it has made a service beside the watcher")
	}
}

func TestAMachineImageIsGatedFromItsFirstBoot(t *testing.T) {
	s := deploy(t, node.RKE2Flannel)
	s.Remove(s.ConfPath())
	exits(t, s.Run(tool(s), "install", "--timeout", "200"), 0, "hnsgate is waiting for")
	s.Remove(`C:\download`)
	s.PowerCycle()
	s.Write(s.ConfPath(), s.Unwrapped())
	build.Eventually(t, "the service installs", func() bool { return s.Read(s.Conf+ours) != "" })
	s.Use(s.Dirs)
	add := s.Crowd("web", 1)[0]
	s.BringUp()
	getsAddress(t, <-add)
}

func TestTheOffSwitchWorksOnABinFolderThatCannotBeWritten(t *testing.T) {
	s := deploy(t, node.RKE2Flannel)
	install(t, s)
	s.MakeReadOnly(s.Bin)
	exits(t, s.Run(release(s, 2), "install", "--observe"), 0, "warning: cannot replace", "no pod is held")
	contains(t, s.Read(s.Conf+ours), `"onTimeout": "delegate"`)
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
	exits(t, s.Run(tool(s), "install", "--service=false"), 0, "warning: without a watcher")
	exits(t, s.Run(tool(s), "install"), 0)
	if s.Read(program) != "" {
		t.Fatal("the service was not declined")
	}
	exits(t, s.Run(tool(s), "install", "--service", "--observe", "--interface", "Ether*"), 0, "start the service hnsgate")
	exits(t, s.Run(tool(s), "install", "--observe", "--interface", "Ether*"), 0, "nothing to change")
	restored()
	exits(t, s.Run(tool(s), "install", "--metrics-file", `C:\metrics\hnsgate.prom`, "--skip", "dns"), 0, "mode observe")

	next := release(s, 2)
	exits(t, s.Run(next, "install"), 0, "mode observe")
	s.Remove(`C:\download`)
	s.Reboot()
	s.Remove(`C:\metrics`)
	s.BringUp()
	restored()
	if !strings.HasSuffix(s.Read(installed(s)), "2") || !strings.Contains(s.Read(s.Conf+ours), "Ether*") {
		t.Error("the service is the old one, or a setting is lost")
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

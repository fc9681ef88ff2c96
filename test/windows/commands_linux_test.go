package windows

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hnsgate/hnsgate/test/agent"
	"github.com/hnsgate/hnsgate/test/build"
	"github.com/hnsgate/hnsgate/test/hnssim"
	"github.com/hnsgate/hnsgate/test/node"
)

// tool returns the path of the wrapper in the operator's download folder.
func tool(s node.Site) string {
	path := `C:\download\` + s.Wrapper() + ".exe"
	if !slices.Contains(s.List(`C:\download`), s.Wrapper()+".exe") {
		s.Put(s.Wrapper(), path)
	}
	return path
}

func installed(s node.Site) string {
	return s.Exe(strings.Replace(s.Wrapper(), "calico-win", "hnsgate-calico", 1))
}

// stamps describes the config folder and the files below C:, except Wine's own, and the log and the state, which a watcher writes.
func stamps(t *testing.T, s node.Site) map[string]string {
	all := map[string]string{}
	root := s.Path(`C:\`)
	build.Must(t, filepath.WalkDir(root, func(path string, d fs.DirEntry, err error) error {
		if err != nil || path == root+"/windows" || path == root+"/users" || path == s.Path(`C:\var\log`) || path == s.Path(node.StateDir) {
			return filepath.SkipDir
		}
		info, err := d.Info()
		if err == nil && (!d.IsDir() || path == s.Path(s.Conf)) {
			all[path] = fmt.Sprint(info.Size(), info.ModTime())
		}
		return err
	}))
	return all
}

func changesNothing(t *testing.T, s node.Site, code int, args ...string) string {
	t.Helper()
	before := stamps(t, s)
	out := s.Run(args...)
	exits(t, out, code)
	if !maps.Equal(before, stamps(t, s)) {
		t.Errorf("%v wrote something:\n%s", args, out)
	}
	return out.String()
}

// No folder is given, so this also tests their detection.
func TestAnOperatorsDayOnEveryDeployment(t *testing.T) {
	t.Parallel()
	for _, d := range node.Deployments {
		t.Run(d.Example, func(t *testing.T) {
			s := deploy(t, d)
			exe := tool(s)
			contains(t, changesNothing(t, s, 1, exe, "doctor"), "not installed", "is not ready", d.ConfPath())
			contains(t, changesNothing(t, s, 0, exe, "install", "--dry-run"), "would write "+installed(s), "would write "+d.Conf+ours)
			exits(t, s.Run(exe, "install"), 0)
			contains(t, changesNothing(t, s, 0, exe, "install"), "nothing to change")
			succeeds(t, s.Call("RELOAD", ""))

			wait := s.Start(agent.Command{Args: []string{exe, "wait"}})
			add := s.Crowd("web", 1)[0]
			build.Eventually(t, "wait says what it waits on", func() bool { return strings.Contains(wait.Peek().Stdout, "waiting on ") })
			noPods(t, s)
			s.BringUp()
			s.StartAgent()
			getsAddress(t, <-add)
			exits(t, wait.Wait(), 0, "ready after")

			var report struct {
				OK, Ready bool
				Findings  []struct{ Status string }
				Waits     struct{ Count int }
			}
			out := changesNothing(t, s, 0, installed(s), "doctor", "--json")
			build.Must(t, json.Unmarshal([]byte(out), &report))
			if !report.OK || !report.Ready || report.Waits.Count != 1 || strings.Count(out, `"status": "ok"`)+strings.Count(out, `"reason": "slow"`) != len(report.Findings) {
				t.Errorf("doctor: %s", out)
			}

			exits(t, s.Run(installed(s), "uninstall"), 0)
			if s.Read(installed(s)) != "" || !slices.Equal(s.List(d.Conf), []string{d.ConfName}) || s.Read(d.ConfPath()) != s.Unwrapped() {
				t.Errorf("after uninstall: %v and %v", s.List(d.Conf), s.List(d.Bin))
			}
			exits(t, s.Run(exe, "uninstall"), 0, ".old") // the binary that ran the first could only be renamed
			contains(t, changesNothing(t, s, 0, exe, "uninstall"), "nothing to change")
			succeeds(t, s.Call("RELOAD", ""))
			succeeds(t, s.Call("DEL", "web0"))
			getsAddress(t, s.Call("ADD", "unwrapped"))
		})
	}
}

func TestInstallRefuses(t *testing.T) {
	s := deploy(t, node.RKE2Flannel)
	s.Put("calico-win", `C:\calico-win.exe`)
	exe := tool(s)
	contains(t, changesNothing(t, s, 1, `C:\calico-win.exe`, "install"), "use flannel-win")
	contains(t, changesNothing(t, s, 2, exe, "install", "--timeout", "1h"), "over the limit")

	s.Write(s.Conf+`\0-containerd-nat.conf`, `{"name": "nat", "type": "nat"}`)
	contains(t, changesNothing(t, s, 1, exe, "doctor"), "0-containerd-nat.conf sorts ahead of")
	exits(t, s.Run(exe, "install", "--service=false"), 1, "0-containerd-nat.conf is a NAT config", "delete it")
	s.Write(s.Conf+`\0-containerd-nat.conf`, `{"name":`)
	contains(t, changesNothing(t, s, 1, exe, "install"), "containerd cannot load")
	s.Remove(s.Conf + `\0-containerd-nat.conf`)
	s.Remove(s.Exe("flannel"))
	contains(t, changesNothing(t, s, 1, exe, "install"), "there is no flannel.exe")
}

func TestObserveThenEnforce(t *testing.T) {
	s := deploy(t, node.RKE2Flannel)
	s.WriteFile()
	s.AddNetwork(node.IP)
	flags := []string{"--interface", "Backup", "--node-ip", "192.0.2.0/24"}
	exits(t, s.Run(append([]string{tool(s), "install", "--observe"}, flags...)...), 0)
	succeeds(t, s.Call("RELOAD", ""))
	getsAddress(t, s.Call("ADD", "observed"))
	exits(t, s.Run(tool(s), "doctor"), 1, "delegated (1); failing checks: interface (1)")

	exits(t, s.Run(tool(s), "install", "--enforce", "--timeout", "1"), 0, `"nodeIP":"192.0.2.0/24"`)
	succeeds(t, s.Call("RELOAD", ""))
	timesOut(t, s.Call("ADD", "enforced"), time.Second, "not to Backup")
}

// release returns the path of a wrapper that differs from every other in its last bytes.
func release(s node.Site, version int) string {
	path := fmt.Sprintf(`C:\download\v%d\%s.exe`, version, s.Wrapper())
	s.Write(path, s.Read(tool(s))+fmt.Sprint(version))
	return path
}

func TestUpgradeWhilePodsWait(t *testing.T) {
	s := deploy(t, node.RKE2Flannel)
	exits(t, s.Run(tool(s), "install", "--timeout", "200"), 0)
	succeeds(t, s.Call("RELOAD", ""))
	var adds []<-chan agent.Result
	for version := range 2 {
		adds = append(adds, s.Crowd(fmt.Sprint("in", version, "-"), 2)...)
		next := release(s, version)
		exits(t, s.Run(next, "install", "--timeout", "200"), 0)
		if s.Read(installed(s)) != s.Read(next) {
			t.Fatal("the binary is still the old one")
		}
		changesNothing(t, s, 0, next, "install", "--timeout", "200")
	}
	s.BringUp()
	for _, add := range append(adds, s.Add("new")) {
		getsAddress(t, <-add)
	}
	exits(t, s.Run(tool(s), "uninstall"), 0)
	if left := s.List(s.Bin); len(left) != len(s.Plugins) {
		t.Errorf("left in the bin folder: %v", left)
	}
}

// The unit tests stop a plan after each of its steps. This kills the real installer.
func TestAKilledInstallerLeavesAWorkingCNI(t *testing.T) {
	s := deploy(t, node.Operator)
	s.BringUp()
	works := func() {
		t.Helper()
		succeeds(t, s.Call("RELOAD", ""))
		getsAddress(t, s.Call("ADD", "web"))
	}
	folders := func() string { return fmt.Sprint(s.List(s.Bin), s.List(s.Conf)) }
	interrupted := 0
	for i := range 18 {
		command := []string{"install", "install", "uninstall"}[i%3]
		exe, before := release(s, i%2), folders()
		args := slices.DeleteFunc([]string{exe, command, "--service=false"}, func(arg string) bool { return command == "uninstall" && arg[0] == '-' })
		p := s.Start(agent.Command{Args: args})
		ended := build.Go(p.Wait)
		// The kill comes after the first, second or third change that is seen.
		for last, changes := before, 0; changes <= i/6 && len(ended) == 0; time.Sleep(100 * time.Microsecond) {
			if now := folders(); now != last {
				last, changes = now, changes+1
			}
		}
		p.Kill()
		if folders() != before && !strings.Contains(s.Run(append(args, "--dry-run")...).Stdout, "nothing to change") {
			interrupted++
		}
		works()
	}
	if interrupted == 0 {
		t.Error("no kill came in the middle of a plan")
	}

	install(t, s)
	name := s.Path(strings.TrimSuffix(installed(s), ".exe"))
	if left, _ := filepath.Glob(name + "*"); len(left) != 1 {
		t.Errorf("left in the bin folder: %v", left)
	}
}

func TestTheOperatorsCleanUpSparesTheWrapper(t *testing.T) {
	s := deploy(t, node.Operator)
	s.BringUp()
	s.Put("calico-win", s.Exe("calico-win"))
	exits(t, s.Run(tool(s), "install", "--timeout", "200"), 0)
	succeeds(t, s.Call("RELOAD", ""))

	// A program cannot be deleted in the moment in which the watcher tries whether it starts.
	build.Eventually(t, "the operator has deleted the real plugin", func() bool {
		out := s.Run(`C:\windows\system32\cmd.exe`, "/c", "del", s.Bin+`\calico*.exe`)
		return out.ExitCode == 0 && s.Read(s.Exe("calico")) == ""
	})
	if s.Read(s.Exe("calico-win")) != "" {
		t.Error("a copy under its own name should have been deleted")
	}
	add := s.Add("web")
	s.AwaitCheck("web", "plugin")
	s.Put("recorder", s.Exe("calico"))
	getsAddress(t, <-add)
}

func TestWatch(t *testing.T) {
	s := deploy(t, node.RKE2Flannel)
	s.BringUp()
	// RKE2's bin folder is a link to the release that runs.
	bin := s.Path(s.Bin)
	build.Must(t, os.Rename(bin, bin+"-v1"))
	build.Must(t, os.Symlink(bin+"-v1", bin))
	s.Remove(s.ConfPath())

	watch := s.Start(agent.Command{Args: []string{tool(s), "install", "--watch"}})
	build.Eventually(t, "it says why it cannot install", func() bool { return strings.Contains(watch.Peek().Stderr, "there is no CNI config") })
	s.Write(s.ConfPath(), s.Unwrapped())
	build.Eventually(t, "it installs", func() bool { return s.Read(s.Conf+ours) != "" })

	for _, name := range s.Plugins {
		s.Put(name, s.Bin+`-v2\`+name+".exe")
	}
	build.Must(t, os.Symlink(bin+"-v2", bin+"-next"))
	build.Must(t, os.Rename(bin+"-next", bin))
	build.Eventually(t, "it restores the binary", func() bool { return slices.Contains(s.List(s.Bin+"-v2"), "flannel-win.exe") })

	s.Write(s.ConfPath(), strings.NewReplacer("flannel.4096", "renamed", "1.0.0", "0.4.0", "portMappings", "bandwidth").Replace(s.Unwrapped()))
	build.Eventually(t, "it takes up the change", func() bool { return strings.Contains(s.Read(s.Conf+ours), "renamed") })
	contains(t, s.Read(s.Conf+ours), "0.4.0", "bandwidth")
	s.HNS.AddNetwork(with(func(n *hnssim.Network) { n.Name = "renamed" }))
	succeeds(t, s.Call("RELOAD", ""))
	getsAddress(t, s.Call("ADD", "web"))

	before := stamps(t, s)
	time.Sleep(2500 * time.Millisecond)
	if out := watch.Kill(); !maps.Equal(before, stamps(t, s)) || strings.Count(out.Stderr, "there is no CNI config") != 1 {
		t.Errorf("with nothing to do it wrote, or it repeats itself:\n%s", out)
	}
}

func TestDoctor(t *testing.T) {
	s := deploy(t, node.RKE2Flannel)
	s.BringUp()
	exe := tool(s)
	nodes := `{"items": [{"kind": "Node", "metadata": {"name": "win-1", "deletionTimestamp": "2026-01-01T00:00:00Z", "finalizers": ["example.com/hold"]},` + "\r\n" +
		`"spec": {"podCIDR": "10.42.7.0/24"}}, {"metadata": {"name": "old"}, "status": {"addresses": [{"type": "InternalIP", "address": "192.0.2.10"}]}}]}`
	s.Write(`C:\nodes.json`, asUTF16(nodes))
	exits(t, s.Run(exe, "doctor", "--nodes", `C:\nodes.json`, "--node-name", "WIN-1"), 1, "example.com/hold", "Node old claims", "podCIDR is 10.42.7.0/24")

	host, _ := os.Hostname()
	exits(t, s.Start(agent.Command{Args: []string{exe, "doctor", "--nodes", "-"}, Stdin: strings.Replace(nodes, "win-1", host, 1)}).Wait(), 1, "example.com/hold")

	defer s.HNS.Hang(nil)()
	out := s.Run(exe, "doctor")
	exits(t, out, 1, "a query to HNS got no answer", "unknown network", "ok      plugin")
	if out.Took() > 8*time.Second+slack || strings.Contains(out.Stdout, "\x1b") {
		t.Errorf("after %s: %q", out.Took(), out)
	}
}

func TestWait(t *testing.T) {
	s := deploy(t, node.RKE2Calico)
	exe := tool(s)
	start := func(args ...string) node.Process {
		return s.Start(agent.Command{Args: append([]string{exe, "wait"}, args...)})
	}
	shows := func(p node.Process, text string) {
		t.Helper()
		build.Eventually(t, "wait shows "+text, func() bool { return strings.Contains(p.Peek().Stdout, "waiting on "+text) })
	}
	exits(t, start("--timeout", "1", "--network", "External").Wait(), 1, "network: HNS network External does not exist")

	resume := s.HNS.Hang(nil)
	defer resume()
	s.SetAdapter("Ethernet")
	address, network := start("--ip", node.IP), start("--network", "External", "--ip", node.IP)
	shows(address, "node-ip: ")
	shows(network, "hns: ")
	s.SetAdapter("vEthernet", node.IP+"/24")
	exits(t, address.Wait(), 0, "ready after")

	resume()
	shows(network, "network: ")
	id := s.HNS.AddNetwork(hnssim.Network{Name: "External", Type: "Overlay", Subnet: "192.168.255.0/30"})
	shows(network, "management-ip: ")
	s.HNS.SetManagementIP(id, node.IP)
	out := network.Wait()
	exits(t, out, 0)
	if strings.Count(out.Stdout, "\n") != 4 {
		t.Errorf("want a line for each change:\n%s", out)
	}

	// For Calico's own network the leftover and endpoint checks apply too.
	s.AddNetwork(node.IP)
	exits(t, start("--network", "Calico").Wait(), 0)
	s.Reboot()
	exits(t, start("--network", "Calico", "--timeout", "0").Wait(), 1, "not ready: boot: ")
}

func TestTheREADMEShowsRealOutput(t *testing.T) {
	s := deploy(t, node.RKE2Flannel)
	s.StartAgent()
	install(t, s)
	s.AddNetwork(node.IP)
	s.SetAdapter("Ethernet")
	event := s.Call("ADD", "web").Err

	s.SetAdapter("Ethernet", node.IP+"/24")
	s.WriteFile()
	time.Sleep(2 * time.Second) // as kubelet does
	for _, pod := range []string{"web", "db"} {
		getsAddress(t, s.Call("ADD", pod))
	}
	s.HNS.DeleteEndpoints("web_")
	_, report, _ := strings.Cut(doctor(s).Stdout, "\npods\n")

	readme, err := os.ReadFile(filepath.Join(build.Root(), "README.md"))
	build.Must(t, err)
	date := regexp.MustCompile(`\d{4}-\d\d-\d\d [\d:]+`)
	// The pod waited for its timeout, for kubelet's 2 s, and for as long as this machine took over the steps between.
	wait := regexp.MustCompile(`(median|longest) (2[2-9]|[3-5]\d)s`)
	plain := func(text string) string {
		text = strings.Join(strings.Fields(text), " ")
		text = date.ReplaceAllString(text, "")
		return wait.ReplaceAllString(text, "$1 22s")
	}
	for _, output := range []string{event, report} {
		if output == "" || !strings.Contains(plain(string(readme)), plain(output)) {
			t.Errorf("the README does not show:\n%s", output)
		}
	}
}

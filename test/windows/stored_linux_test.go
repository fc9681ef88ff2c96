package windows

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hnsgate/hnsgate/internal/eventlog"
	"github.com/hnsgate/hnsgate/test/build"
	"github.com/hnsgate/hnsgate/test/node"
)

// stored returns a file that a commit wrote on a Calico node. These files never change.
func stored(t *testing.T, commit, name string) string {
	data, err := os.ReadFile(filepath.Join("testdata", commit, name))
	build.Must(t, err)
	return string(data)
}

func containsAllMatches(t *testing.T, text, pattern, old string) {
	t.Helper()
	matches := regexp.MustCompile(pattern).FindAllString(old, -1)
	if len(matches) == 0 {
		t.Fatalf("%s matches nothing", pattern)
	}
	contains(t, text, matches...)
}

func TestAStoredStateFileAndAConfigWithoutAChainOpen(t *testing.T) {
	s := deploy(t, node.RKE2Calico)
	s.BringUp()
	s.Put("calico-win", installed(s))
	s.Write(s.Conf+ours, stored(t, "34f70b7", "00-hnsgate.conflist"))
	s.Use(s.Dirs)
	for _, commit := range []string{"34f70b7", "58a0382", "6d7a402", "e057d3a"} {
		file := regexp.MustCompile(`[0-9a-f-]{36}`).ReplaceAllString(stored(t, commit, "boot-Calico.json"), s.HNS.Networks()[0].ID)
		s.Write(node.StateDir+`\boot-Calico.json`, file)
		timesOut(t, s.Call("ADD", "held"), time.Second, "boot: ", "it was in use in an earlier boot")
	}
	s.Remove(node.StateDir)
	getsAddress(t, s.Call("ADD", "web"))
	install(t, s)
	contains(t, s.Read(s.Conf+ours), `"timeout": "1"`, `"interface": "Ether*"`)
}

func TestAStoredChainShowsWhatCameFromTheSource(t *testing.T) {
	s := deploy(t, node.Operator)
	s.Write(s.Conf+ours, stored(t, "bc679d3", "00-hnsgate.conflist"))
	s.Write(s.ConfPath(), strings.Replace(stored(t, "bc679d3", "10-calico.conflist"), `, {"type": "portmap"}`, "", 1))
	install(t, s)
	if config := s.Read(s.Conf + ours); strings.Contains(config, "portmap") || !strings.Contains(config, `"timeout": "1"`) {
		t.Error(config)
	}
}

func TestEveryStoredLogGivesAReport(t *testing.T) {
	s := deploy(t, node.RKE2Calico)
	s.BringUp()
	for _, commit := range []string{"34f70b7", "bc679d3", "dd23c60", "58a0382", "6d7a402", "e057d3a"} {
		log := stored(t, commit, "hnsgate.log")
		s.Write(node.LogFile, log)
		var report struct {
			Waits struct{ Count, LongestMs int }
		}
		build.Must(t, json.Unmarshal([]byte(doctor(s, "--json", "--since", "36500d").Stdout), &report))
		pods := map[string]bool{}
		for _, e := range eventlog.Parse([]byte(log)) {
			if e.EndsAWait() {
				pods[e.Pod] = true
			}
		}
		if len(pods) == 0 {
			t.Errorf("%s: the log has no wait", commit)
		}
		if report.Waits.Count != len(pods) {
			t.Errorf("%s: %+v for the pods %v", commit, report, pods)
		}
	}
}

func TestEveryStoredNodeGivesItsFindings(t *testing.T) {
	type report struct {
		OK, Ready bool
		Findings  []struct{ Group, Check, Status, Reason string }
		CutOff    []struct{ Namespace, Name, Sandbox, Address string }
	}
	for _, commit := range []string{"dd23c60", "58a0382", "6d7a402", "e057d3a"} {
		var then, now report
		out, _ := onLinux(t, "--from", filepath.Join("testdata", commit, "node.zip"), "--json", "--since", "1d")
		build.Must(t, errors.Join(json.Unmarshal([]byte(stored(t, commit, "doctor.json")), &then), json.Unmarshal([]byte(out), &now)))
		for _, finding := range then.Findings {
			if !slices.Contains(now.Findings, finding) {
				t.Errorf("%s: %+v is not in %+v", commit, finding, now.Findings)
			}
		}
		if now.OK != then.OK || now.Ready != then.Ready {
			t.Errorf("%s: the verdict has changed:\n%s", commit, out)
		}
		if !slices.Equal(now.CutOff, then.CutOff) {
			t.Errorf("%s: the pods that are cut off are %v, want %v", commit, now.CutOff, then.CutOff)
		}
		containsAllMatches(t, out, `(?m)^ +"\w+": `, stored(t, commit, "doctor.json"))
	}
}

func TestAnUpgradeKeepsEverySetting(t *testing.T) {
	const metrics, sc = `C:\metrics\hnsgate.prom`, `C:\windows\system32\sc.exe`
	for _, tc := range []struct{ commit, config, by string }{
		{"6d7a402", "00-hnsgate.conflist", "install"}, {"6d7a402", "calico-win.conflist.backup", "the service"},
		{"58a0382", "00-hnsgate.conflist.withdrawn", "install"}, {"bc679d3", "00-hnsgate.conflist", "install"},
	} {
		t.Run(tc.commit+" "+tc.config, func(t *testing.T) {
			s := deploy(t, node.Operator)
			s.BringUp()
			for _, plugin := range []string{"portmap", "crictl", "istio-cni"} {
				s.Put("recorder", s.Exe(plugin))
			}
			s.Write(serviceProgram(s), s.Read(tool(s))+"an earlier build")
			s.Write(s.ConfPath(), stored(t, tc.commit, "10-calico.conflist"))
			folder := s.Conf
			if strings.HasSuffix(tc.config, ".backup") {
				folder = node.StateDir
			}
			s.Write(folder+`\`+tc.config, stored(t, tc.commit, tc.config))
			s.Write(s.Conf+`\hnsgate.skip`, stored(t, "58a0382", "hnsgate.skip"))
			service := strings.TrimSpace(stored(t, tc.commit, "service.txt"))
			exits(t, s.Run(sc, "create", "hnsgate", "binpath=", service), 0)

			if tc.by == "install" {
				exits(t, s.Run(tool(s), "install"), 0, "register the service")
			} else {
				exits(t, s.Run(sc, "start", "hnsgate"), 0)
			}
			s.SetAdapter("Ethernet")
			build.Eventually(t, "it reports", func() bool { return strings.Contains(s.Read(metrics), "hnsgate_ready 0") })
			containsAllMatches(t, s.Read(metrics), `(?m)^# TYPE .*|^\w+\{(outcome|result)=.*\}`, strings.ReplaceAll(stored(t, "6d7a402", "hnsgate.prom"), "# TYPE hnsgate_pods_cut_off", ""))
			config, settings := s.Read(s.Conf+ours), s.Read(settingsFile)
			containsAllMatches(t, strings.ReplaceAll(settings, `\\`, `\`), `app=db|C:\\(opt|etc|metrics)\S+`, service)
			contains(t, settings, `"repair": true`, `"service": true`)
			containsAllMatches(t, config, `"(onTimeout|interface)": "[^"]*"|"node-ip"`, stored(t, tc.commit, tc.config))
			contains(t, config, `"dns",`, `"confirm"`)
			if configs := s.List(s.Conf); len(configs) != 2 {
				t.Errorf("the config folder has %v", configs)
			}
			if s.Read(node.StateDir+`\calico-win.conflist.backup`) != "" {
				t.Error("the backup is left")
			}
			if tc.commit == "6d7a402" && folder == s.Conf {
				contains(t, config, "istio-cni")
			}
			timeout := "1s"
			if tc.commit == "6d7a402" {
				timeout = "7s"
			}
			exits(t, s.Run(tool(s), "install", "--enforce"), 0, "for up to "+timeout)
			exits(t, s.Run(tool(s), "uninstall"), 0, "remove the service")
		})
	}
}

// The node has a settings file, but no record of what was applied.
func TestAnUpgradeKeepsTheSettingsFileAndTheConfig(t *testing.T) {
	const commit, metrics, sc = "e057d3a", `C:\metrics\hnsgate.prom`, `C:\windows\system32\sc.exe`
	for _, by := range []string{"install", "the service"} {
		t.Run(by, func(t *testing.T) {
			s := deploy(t, node.Operator)
			s.BringUp()
			for _, plugin := range []string{"crictl", "istio-cni"} {
				s.Put("recorder", s.Exe(plugin))
			}
			earlierBuild := s.Read(tool(s)) + "an earlier build"
			s.Write(installed(s), earlierBuild)
			s.Write(s.ConfPath(), stored(t, commit, "10-calico.conflist"))
			s.Write(s.Conf+ours, stored(t, commit, "00-hnsgate.conflist"))
			s.Write(settingsFile, stored(t, commit, "settings.json"))
			exits(t, s.Run(sc, "create", "hnsgate", "binpath=", strings.TrimSpace(stored(t, commit, "service.txt"))), 0)

			if by == "install" {
				s.Write(serviceProgram(s), earlierBuild)
				exits(t, s.Run(tool(s), "install"), 0, "replace "+serviceProgram(s), "mode observe")
			} else {
				s.Write(serviceProgram(s), s.Read(tool(s)))
				exits(t, s.Run(sc, "start", "hnsgate"), 0)
			}
			build.Eventually(t, "it reports", func() bool { return strings.Contains(s.Read(metrics), "hnsgate_ready 1") })
			oldMetrics := strings.ReplaceAll(stored(t, commit, "hnsgate.prom"), "# TYPE hnsgate_pods_cut_off", "")
			containsAllMatches(t, s.Read(metrics), `(?m)^# TYPE .*|^\w+\{(outcome|result)=.*\}`, oldMetrics)
			if s.Read(installed(s)) != s.Read(tool(s)) {
				t.Error("the wrapper is not the new build")
			}
			if config := s.Read(s.Conf + ours); config != stored(t, commit, "00-hnsgate.conflist") {
				t.Errorf("the config has changed:\n%s", config)
			}
			contains(t, s.Read(`C:\Program Files\hnsgate\applied.json`), `"observeTimeout": "3"`, "hnsgate-calico.exe")

			// After a roll-back, the earlier release must be able to read what this one has written.
			exits(t, s.Run(tool(s), "install", "--enforce"), 0, "for up to 7s")
			exits(t, s.Run(tool(s), "install", "--observe", "--timeout", "3"), 0)
			if settings := s.Read(settingsFile); settings != stored(t, commit, "settings.json") {
				t.Errorf("the settings have changed:\n%s", settings)
			}
			exits(t, s.Run(tool(s), "uninstall"), 0, "remove the service")
			if left := s.List(s.Conf); len(left) != 1 {
				t.Errorf("the config folder has %v", left)
			}
		})
	}
}

func TestTheDocumentedFlagsAndExitCodes(t *testing.T) {
	s := deploy(t, node.RKE2Calico)
	flags := stored(t, "6d7a402", "flags.txt") + stored(t, "e057d3a", "flags.txt")
	for _, usage := range strings.Split(flags, "usage: calico-win ")[1:] {
		// A flag, and the name of its value if it takes one.
		exits(t, s.Run(tool(s), "help", strings.Fields(usage)[0]), 0, regexp.MustCompile(`(?m)^  --\S+ \S*`).FindAllString(usage, -1)...)
	}
	for _, tc := range []struct {
		args string
		code int
	}{
		{"version", 0},
		{"help", 0},
		{"uninstall", 0},
		{"install --dry-run", 0},
		{"wait --ip " + node.IP, 0},
		{"doctor", 1},
		{"wait --timeout 0", 1},
		{`install --dry-run --conf-dir C:\absent`, 0},
		{"instal", 2},
		{"doctor --jsn", 2},
		{`doctor --nodes C:\absent`, 2},
		{"install --timeout soon", 2},
		{"install --watch --dry-run", 2},
	} {
		t.Run(tc.args, func(t *testing.T) {
			exits(t, s.Run(append([]string{tool(s)}, strings.Fields(tc.args)...)...), tc.code)
		})
	}
}

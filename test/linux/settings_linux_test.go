package linux

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
)

// event is one thing that can happen to a node.
type event struct {
	name     string
	possible func(*site) bool
	happen   func(*site)
}

func always(*site) bool { return true }

var events = []event{
	{"a change of mode", always, (*site).changeMode},
	{"another change of mode", always, (*site).changeMode},
	{"a change of a setting", (*site).hasValidSettings, (*site).changeSetting},
	{"another change of a setting", (*site).hasValidSettings, (*site).changeSetting},
	{"--conf-dir", (*site).canBeMoved, (*site).giveConfDir},
	{"uninstall", always, (*site).uninstall},
	{"a new conf_dir and uninstall", (*site).hasRoom, (*site).changeConfDirAndUninstall},
	{"broken settings", (*site).hasRoom, (*site).breakSettings},
	{"deleted settings", (*site).hasRoom, (*site).deleteSettings},
	{"a broken record", (*site).canRemakeRecord, (*site).breakRecord},
	{"a lost record", (*site).canRemakeRecord, (*site).deleteRecord},
	{"a broken config.toml", (*site).hasRoom, (*site).breakRuntimeConfig},
	{"a new conf_dir", (*site).hasRoom, (*site).changeConfDir},
	{"new bin folders", (*site).hasRoom, (*site).changeBinDirs},
	{"a lost wrapper", always, (*site).removeWrappers},
	{"another lost wrapper", always, (*site).removeWrappers},
	{"a renamed source", always, (*site).renameSource},
	{"emptied folders", (*site).hasRoom, (*site).emptyFolders},
	{"a full disk", (*site).hasRoom, (*site).fillDisk},
	{"a reboot", always, (*site).reboot},
}

// The rule is that while a watcher runs, our config works or is soon gone, whatever state the settings,
// config.toml and the folders are in, and that install --observe and uninstall always find it.
//
// This runs the shipped binary and the real flannel plugin, with commands that are killed and a disk that
// fills. Each sequence has every event once. internal/ops/cli has many more sequences, in virtual time.
func TestTheNodeFollowsTheSettingsWhateverHappens(t *testing.T) {
	for seed := range uint64(6) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			s := newSite(t, seed)
			defer s.stopWatcher()
			left := slices.Clone(events)
			s.random.Shuffle(len(left), func(i, j int) { left[i], left[j] = left[j], left[i] })
			for len(left) > 0 {
				if !s.want.isInstalled {
					s.install()
					s.settle()
				}
				// An event that is not possible now waits for a later turn.
				next := slices.IndexFunc(left, func(e event) bool { return e.possible(s) })
				if next < 0 {
					s.mendEverything()
					s.settle()
					continue
				}
				s.note(left[next].name)
				left[next].happen(s)
				left = slices.Delete(left, next, next+1)
				s.settle()
				if s.isFull && s.random.IntN(3) == 0 {
					s.freeDisk()
					s.settle()
				}
			}
		})
	}
}

func oneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// model is what an operator expects the node to remember.
type model struct {
	isInstalled    bool
	mode           string
	timeout        string
	observeTimeout string
	confDir        string // It is empty if the folder is detected.
	skipsDNS       bool
}

// with returns the model after a command.
func (m model) with(args []string) model {
	if args[0] == "uninstall" {
		return model{}
	}
	if !m.isInstalled {
		m = model{isInstalled: true, mode: "enforce"}
	}
	for _, arg := range args {
		name, value, _ := strings.Cut(arg, "=")
		switch {
		case name == "--observe", name == "--enforce":
			m.mode = strings.TrimPrefix(name, "--")
			m.observeTimeout = ""
		case name == "--timeout" && m.mode == "observe":
			m.observeTimeout = value
		case name == "--timeout":
			m.timeout = value
		case name == "--skip":
			m.skipsDNS = value != ""
		case name == "--conf-dir":
			m.confDir = value
		}
	}
	return m
}

func (s *site) hasRoom() bool { return !s.isFull }

func (s *site) hasValidSettings() bool { return !s.settingsAreDamaged }

func (s *site) canBeMoved() bool { return s.hasValidSettings() && !s.runtimeConfigIsBroken }

func (s *site) canRemakeRecord() bool { return s.hasValidSettings() && s.hasRoom() }

// command runs one to its end. It must succeed, unless the disk is full.
func (s *site) command(args ...string) {
	s.note(strings.Join(args, " "))
	cmd, output := s.start(args...)
	if err := cmd.Wait(); err != nil && !s.isFull {
		s.fail(fmt.Sprintf("the command has failed with %v:\n%s", err, output))
	}
	s.want = s.want.with(args)
}

// commandThatMayBeKilled either takes effect, or leaves the settings as they were.
func (s *site) commandThatMayBeKilled(args ...string) {
	if s.random.IntN(3) > 0 || s.settingsAreDamaged {
		s.command(args...)
		return
	}
	s.note(strings.Join(args, " ") + ", killed")
	cmd, _ := s.start(args...)
	time.Sleep(time.Duration(s.random.IntN(30)) * time.Millisecond)
	_ = cmd.Process.Kill() // It may have ended.
	_ = cmd.Wait()         // The settings show how far it has come.
	if s.stored() != s.want {
		s.want = s.want.with(args)
	}
}

func (s *site) install() {
	s.writeRuntimeConfig()
	s.command("install", "--conf-dir="+oneOf(s.random, "", confDirs[2]))
}

func (s *site) changeMode() {
	if s.settingsAreDamaged {
		s.freeDisk() // A file that is written anew needs room.
	}
	flags := oneOf(s.random, "--observe", "--enforce", "--observe --timeout=8s", "--observe --timeout=0")
	s.commandThatMayBeKilled(strings.Fields("install " + flags)...)
	s.settingsAreDamaged = false
}

func (s *site) changeSetting() {
	s.commandThatMayBeKilled(strings.Fields("install " + oneOf(s.random, "--timeout=5", "--skip=dns", "--skip=", ""))...)
}

func (s *site) giveConfDir() {
	s.commandThatMayBeKilled("install", "--conf-dir="+oneOf(s.random, "", confDirs[0], confDirs[2]))
}

// uninstall may leave the watcher running, which must then put nothing back.
func (s *site) uninstall() {
	s.freeDisk()
	if s.random.IntN(2) == 0 {
		s.note("uninstall, killed")
		cmd, _ := s.start("uninstall")
		time.Sleep(time.Duration(s.random.IntN(30)) * time.Millisecond)
		_ = cmd.Process.Kill() // It may have ended.
		_ = cmd.Wait()         // The next run does what is left.
		s.await(s.failingPod)
	}
	s.command("uninstall")
	s.settingsAreDamaged = false
}

func (s *site) changeConfDirAndUninstall() {
	s.stopWatcher()
	s.changeConfDir()
	s.uninstall()
}

func (s *site) breakSettings() {
	s.write(settingsFile, `{"format": 1, "mode": "enforce",}`)
	s.settingsAreDamaged = true
}

func (s *site) deleteSettings() {
	s.shell("rm -f " + settingsFile)
	s.settingsAreDamaged = true
}

func (s *site) breakRecord() { s.write(recordFile, `{"format": 1, "sett`) }

func (s *site) deleteRecord() { s.shell("rm " + recordFile) }

// breakRuntimeConfig leaves containerd running with the folders that it has.
func (s *site) breakRuntimeConfig() {
	s.write(runtimeConfigFile, "version = 2\n[plugins")
	s.runtimeConfigIsBroken = true
}

func (s *site) changeConfDir() {
	if s.confDir == confDirs[0] {
		s.confDir = confDirs[1]
	} else {
		s.confDir = confDirs[0]
	}
	s.writeRuntimeConfig()
}

func (s *site) changeBinDirs() {
	s.binLayout = (s.binLayout + 1 + s.random.IntN(len(binLayouts)-1)) % len(binLayouts)
	s.writeRuntimeConfig()
}

func (s *site) removeWrappers() {
	s.shell("rm -f /var/lib/bin-*/flannel-win")
	if s.isFull {
		s.fillDisk()
	}
}

func (s *site) renameSource() {
	for _, dir := range confDirs {
		s.shell(fmt.Sprintf("cd %s; mv %s 1%[2]s", dir, s.source))
	}
	s.source = "1" + s.source
}

func (s *site) emptyFolders() {
	s.stopWatcher()
	s.shell("rm -rf /var/lib/cni /run/hnsgate " + strings.Join(confDirs, " "))
	s.writeSources()
}

func (s *site) fillDisk() {
	s.isFull = true
	s.shell("cat /dev/zero >>/var/lib/filler || true")
}

func (s *site) freeDisk() {
	s.isFull = false
	s.shell("rm -f /var/lib/filler")
}

func (s *site) reboot() {
	s.stopWatcher()
	s.shell("rm -rf /run/hnsgate")
}

func (s *site) mendEverything() {
	s.note("everything is mended")
	s.freeDisk()
	s.writeRuntimeConfig()
	s.changeMode()
}

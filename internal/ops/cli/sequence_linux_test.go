package cli

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

// These tests put a node through seeded sequences of commands and accidents, in virtual time. After each
// one they run pods, and check the rule: while a watcher runs, our config works or is soon gone, whatever
// state the settings, config.toml and the folders are in. install --observe and uninstall always find it.

var sequences = flag.Uint64("sequences", 24, "how many sequences of events to run")

const (
	eventsInEach = 15

	// The watcher reads the files each second, and detects the folders every 5 s.
	watcherFollows = 2 * time.Second
	watcherDetects = 7 * time.Second
)

// timeouts are short, as a pod that is held looks at the node again and again.
var timeouts = []time.Duration{100 * time.Millisecond, 200 * time.Millisecond}

// event is one thing that can happen to a node.
type event struct {
	name     string
	possible func(*site) bool
	happen   func(*site)
}

func always(*site) bool { return true }

var events = []event{
	{"install with a mode", (*site).isInstalled, (*site).changeMode},
	{"install with a timeout", (*site).hasValidSettings, (*site).changeTimeout},
	{"install with another config folder", (*site).canBeMoved, (*site).giveConfDir},
	{"uninstall", (*site).isInstalled, (*site).uninstall},
	{"the settings are edited", (*site).isInstalled, (*site).editSettings},
	{"the settings are broken", (*site).isInstalled, (*site).breakSettings},
	{"the settings are deleted", (*site).isInstalled, (*site).deleteSettings},
	{"the record is damaged", (*site).hasValidSettings, (*site).damageRecord},
	{"the settings and the record are damaged", (*site).canBeDetected, (*site).damageSettingsAndRecord},
	{"config.toml is broken", (*site).isInstalled, (*site).breakRuntimeConfig},
	{"conf_dir is changed", always, (*site).changeConfDir},
	{"the bin folders are changed", always, (*site).changeBinDirs},
	{"the wrapper is removed", always, (*site).removeWrappers},
	{"a bin folder is replaced", always, (*site).replaceBinDir},
	{"the real plugin is away", (*site).isInstalled, (*site).takeRealPluginAway},
	{"the source is renamed", always, (*site).renameSource},
	{"the source is away for long", (*site).hasDamagedSettings, (*site).takeSourceAway},
	{"a reboot", always, (*site).reboot},
}

func TestTheNodeFollowsTheSettingsWhateverHappens(t *testing.T) {
	for seed := range *sequences {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) {
				s := newSite(t, seed)
				defer s.stopWatcher()
				for range eventsInEach {
					s.nextEvent()
					// Some events follow each other before the watcher has seen the first.
					if s.random.IntN(4) > 0 {
						s.settle()
					}
				}
				s.settle()
			})
		})
	}
}

func (s *site) nextEvent() {
	if !s.isInstalled() && s.random.IntN(4) > 0 {
		s.note("the first install")
		s.install()
		return
	}
	possible := slices.DeleteFunc(slices.Clone(events), func(e event) bool { return !e.possible(s) })
	e := oneOf(s.random, possible...)
	s.note(e.name)
	e.happen(s)
}

func oneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func (s *site) isInstalled() bool { return s.mode != "" }

func (s *site) hasValidSettings() bool { return s.isInstalled() && !s.settingsAreDamaged }

func (s *site) hasDamagedSettings() bool { return s.settingsAreDamaged }

func (s *site) canBeMoved() bool { return s.hasValidSettings() && !s.runtimeConfigIsBroken }

// canBeDetected reports whether config.toml alone leads to our config.
func (s *site) canBeDetected() bool { return s.canBeMoved() && s.givenConfDir == "" }

func (s *site) install() {
	if s.runtimeConfigIsBroken {
		s.writeRuntimeConfig()
	}
	s.mode = "enforce"
	s.timeout = timeouts[0]
	s.givenConfDir = oneOf(s.random, "", "", confDirs[2])
	s.command("install", "--timeout="+s.timeout.String(), s.confDirFlag())
	s.checkPods()
	s.startWatcher()
}

func (s *site) changeMode() {
	s.mode = oneOf(s.random, "observe", "enforce")
	s.command("install", "--"+s.mode)
	s.settingsAreDamaged = false
	s.checkPods() // The off switch does not wait for the watcher.
}

func (s *site) changeTimeout() {
	s.mode = "enforce"
	s.timeout = oneOf(s.random, timeouts...)
	s.command("install", "--enforce", "--timeout="+s.timeout.String())
}

func (s *site) giveConfDir() {
	s.givenConfDir = oneOf(s.random, "", confDirs[0], confDirs[2])
	s.command("install", s.confDirFlag())
}

// uninstall ends the service first. A watcher that was started by hand runs on, and must put nothing back.
func (s *site) uninstall() {
	if s.random.IntN(2) == 0 {
		s.stopWatcher()
	}
	s.command("uninstall")
	s.mode = ""
	s.settingsAreDamaged = false
	if s.recordWasLost {
		s.removeForgottenWrappers()
	}
	s.checkPods()
}

// removeForgottenWrappers removes the copies that only a lost record knew of, as config.toml no longer names their folders.
func (s *site) removeForgottenWrappers() {
	for _, dir := range binDirs {
		if !slices.Contains(s.bins.inUse, dir) {
			s.Remove(dir + "/flannel-win")
		}
	}
	s.recordWasLost = false
}

// editSettings saves the file by hand, which also mends a damaged one.
func (s *site) editSettings() {
	s.mode = oneOf(s.random, "observe", "enforce")
	s.writeSettings(oneOf(s.random, s.mode, capitalized(s.mode)), "")
	s.settingsAreDamaged = false
	s.settle() // An edit that is broken again before the watcher has read it does not count.
}

func (s *site) breakSettings() {
	s.writeSettings("enforce", oneOf(s.random, ",", `, "mod": 1`, `, "metricsFile": "C:\metrics"`, "\xff"))
	s.settingsAreDamaged = true
}

func (s *site) deleteSettings() {
	s.Remove(settingsFile)
	s.settingsAreDamaged = true
}

// damageRecord gives the watcher time before and after, since only the record knows of a folder that was in use earlier.
func (s *site) damageRecord() {
	s.settle()
	s.damage(recordFile)
	s.recordWasLost = true
	if !s.runtimeConfigIsBroken && s.random.IntN(2) == 0 {
		s.reboot()
	}
	s.settle()
}

// damageSettingsAndRecord leaves nothing that says what the operator wants. Pods must still get their network.
func (s *site) damageSettingsAndRecord() {
	s.settle()
	s.damage(settingsFile)
	s.damage(recordFile)
	s.recordWasLost = true
	if s.random.IntN(2) == 0 {
		s.reboot()
	}
	oneOf(s.random, s.removeWrappers, s.renameSource)()
	s.pass(watcherFollows)
	s.checkThatPodsStart()
	if s.random.IntN(3) == 0 {
		s.uninstall()
		return
	}
	s.mode = "observe"
	s.command("install", "--observe")
	s.checkPods()
	s.changeTimeout()
}

// damage deletes a file, empties it, or cuts it short.
func (s *site) damage(name string) {
	content := s.Read(name)
	switch s.random.IntN(3) {
	case 0:
		s.note("delete " + name)
		s.Remove(name)
	case 1:
		s.note("empty " + name)
		s.Write(name, "")
	default:
		s.note("cut " + name)
		s.Write(name, content[:len(content)/2])
	}
}

// breakRuntimeConfig leaves containerd running with the folders that it has.
func (s *site) breakRuntimeConfig() {
	s.settle()
	s.Write(runtimeConfigFile, s.Read(runtimeConfigFile)+"\n[plugins")
	s.runtimeConfigIsBroken = true
	s.detectedAt = time.Now().Add(watcherDetects)
}

func (s *site) changeConfDir() {
	s.confDir = oneOf(s.random, confDirs[:2]...)
	s.writeRuntimeConfig()
}

func (s *site) changeBinDirs() {
	s.bins = oneOf(s.random, binLayouts...)
	s.writeRuntimeConfig()
}

func (s *site) removeWrappers() {
	for _, dir := range binDirs {
		s.Remove(dir + "/flannel-win")
	}
}

// replaceBinDir is what an upgrade of RKE2 does.
func (s *site) replaceBinDir() {
	dir := oneOf(s.random, s.bins.inUse...)
	s.Remove(dir)
	s.pass(oneOf(s.random, 0, watcherFollows, watcherDetects))
	s.writePlugins(dir)
}

// takeRealPluginAway is what an installer does for a moment. The wrapper must be there when the plugin is back.
func (s *site) takeRealPluginAway() {
	s.settle()
	dir := oneOf(s.random, s.bins.inUse...)
	s.Remove(dir + "/flannel")
	s.pass(watcherDetects)
	s.writePlugins(dir)
	s.checkPods()
}

func (s *site) renameSource() {
	s.removeSources()
	s.source = "1" + s.source
	s.writeSources()
}

// takeSourceAway takes a minute, which the watcher must count without the settings too.
func (s *site) takeSourceAway() {
	s.settle()
	s.removeSources()
	s.pass(time.Minute + watcherFollows)
	if s.hasOurConfig(s.wantedConfDir()) {
		s.fail("our config has outlived its source")
	}
	s.writeSources()
	s.settle()
}

func (s *site) reboot() {
	s.note("the watcher starts again")
	s.stopWatcher()
	s.Reboot()
	if s.isInstalled() {
		s.startWatcher()
	}
}

// containerd goes on with its old bin folder until it is restarted.
func TestAFormerBinFolderGetsItsWrapperBackAfterAnUpgrade(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, 0)
		defer s.stopWatcher()
		s.bins = binLayout{version: 2, keys: "bin_dir = 'ROOT/bin-a'", inUse: []string{"bin-a"}}
		s.writeRuntimeConfig()
		s.install()
		s.bins.keys = "bin_dir = 'ROOT/bin-b'"
		s.writeRuntimeConfig()
		s.pass(watcherDetects)

		s.Remove("bin-a")
		s.pass(watcherDetects)
		s.writePlugins("bin-a")
		s.settle()
	})
}

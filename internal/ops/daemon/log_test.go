package daemon

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hnsgate/hnsgate/internal/sys/process"
	"github.com/hnsgate/hnsgate/internal/sys/volatile"
)

const record = "Get-HnsNetwork : The service did not\r\nanswer\r\nAt C:\\k\\start.ps1:3 char:1\r\n+ Get-HnsNetwork\r\n+ ~~~~~~~~~~~~~~\r\n" +
	"    + CategoryInfo          : NotSpecified: (:) [], \r\n   Exception\r\n    + FullyQualifiedErrorId : Oops\r\n"

func utf16(ascii string) string {
	return "\xff\xfe" + strings.Join(strings.Split(ascii, ""), "\x00") + "\x00"
}

// klog returns a line that was written so long ago.
func klog(level string, ago time.Duration, pid int, text string) string {
	return fmt.Sprintf("%s%s %7d main.go:1] %s\n", level, time.Now().Add(-ago).Format("0102 15:04:05.000000"), pid, text)
}

// read takes each text for a file, the oldest first. A text may start with its file's name and a colon, on a line of their own.
func read(t *testing.T, d Daemon, isRunning bool, texts ...string) (Log, bool) {
	dir := t.TempDir()
	for i, text := range texts {
		name := fmt.Sprint(i, ".log")
		if first, rest, ok := strings.Cut(text, ":\n"); ok && strings.HasPrefix(first, "k.") {
			name = first
			text = rest
		}
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	booted := time.Now().Add(-time.Hour)
	var running []process.Process
	if isRunning {
		running = []process.Process{{PID: 99}}
	}
	return d.Read(newest(matching(dir, "*")), running, volatile.Clock{BootedThen: booted, BootedNow: booted, Uptime: time.Hour})
}

// flanneld runs in the cases that have "running" in their name.
func TestWhatIsQuoted(t *testing.T) {
	long := strings.Repeat("x ", 200) + "dial tcp 192.0.2.1:6443" + strings.Repeat(" y", 200)
	for _, tc := range []struct{ name, log, want string }{
		{"info lines after the error", klog("E", 0, 1, "no adapter") + klog("I", 0, 1, "Stopping"), "error: no adapter"},
		{"a running start without an error yet", klog("F", time.Second, 1, "no lease") + klog("I", 0, 2, "Starting"), "error: no lease"},
		{"a running start, and an error long ago", klog("F", time.Hour, 1, "old") + klog("I", 0, 2, "Starting"), "Starting"},
		{"a start that has ended, after one that failed", klog("F", time.Second, 1, "no lease") + klog("I", 0, 2, "Starting"), "Starting"},
		{"it was killed after a routine error", klog("E", time.Minute, 1, "no IPv6") + klog("I", time.Minute, 1, "a") + klog("I", time.Minute, 1, "b") + klog("I", 0, 1, "c"), "a | b | c"},
		{"it was stopped long after one", klog("E", time.Minute, 1, "no IPv6") + klog("I", 0, 1, "Stopping"), "no IPv6 | Stopping"},
		{"it is running after one", klog("E", time.Minute, 99, "no lease") + klog("I", 0, 99, "Waiting"), "error: no lease"},
		{"PowerShell errors that follow each other", record + strings.Replace(record, "The service", "Null", 1), "error: Get-HnsNetwork : The service did not answer"},
		{"a script that has tried again", record + "Starting\r\n" + strings.Replace(record, "The service", "Null", 1), "error: Get-HnsNetwork : Null did not answer"},
		{"Felix", "2026-12-27 09:00:01.000 [FATAL][4120] felix/daemon.go 12: no datastore\n", "error: no datastore"},
		{"a warning is no error", "2026-12-27 09:00:01.000 [WARNING][4120] daemon.go 12: slow\n", "slow"},
		{"a warning just before", klog("W", 0, 1, "no kubeconfig") + klog("E", 0, 1, "no host"), "error: no host after no kubeconfig"},
		{"a pod's line in two parts", "2026-12-27T07:00:01Z stderr P E1227 01:00:00.000000    4120 main.go:359] no ad\n2026-12-27T07:00:01Z stderr F apter\n", "error: no adapter"},
		{"a Go panic", "panic: nil map\n\ngoroutine 1:\n", "error: panic: nil map"},
		{"a fatal error", "fatal error: concurrent map writes\n\ngoroutine 1:\n", "error: fatal error: concurrent map writes"},
		{"a PowerShell error record", "Starting\r\n" + record, "error: Get-HnsNetwork : The service did not answer"},
		{"what a script throws", "Starting\nNo adapter\nAt C:" + strings.SplitN(record, "At C:", 2)[1], "error: No adapter"},
		{"a byte order mark", "\ufeff" + klog("E", 0, 1, "no adapter"), "error: no adapter"},
		{"a long file in UTF-16", utf16(strings.Repeat("line\r\n", 50_000)+klog("E", 0, 1, "caf")[:len(klog("E", 0, 1, "caf"))-1]) + "\xe9\x00", "error: café"},
		{"a long error", klog("E", 0, 1, long), "error: " + long},
		{"a secret", klog("E", 0, 1, "https://u:hunter2@h"), "error: https://u:[blank]@h"},
		{"a secret on a line of its own", "a\ntoken:\r\nhunter2\nb", "token: | [blank] | b"},
		{"the same, where its name is not quoted", "token:\nhunter2\na\nb", "[blank] | a | b"},
		{"a running start after kubelet's longest back-off", klog("F", 310*time.Second, 1, "no lease") + klog("I", 0, 2, "Starting"), "error: no lease"},
		{"a script", "one\ntwo\n\nthree\nfour", "two | three | four"},
		{"an empty log", "", ""},
	} {
		t.Run(tc.name, func(t *testing.T) {
			isRunning := strings.Contains(tc.name, "running")
			log, _ := read(t, flanneld, isRunning, tc.log)
			got := strings.TrimSuffix(log.Text+" after "+log.Warning, " after ")
			if log.IsError {
				got = "error: " + got
			}
			if got != tc.want {
				t.Errorf("got %q, want %q", got, tc.want)
			}
		})
	}
}

func TestALineWithoutAYearIsNeverInTheFuture(t *testing.T) {
	zone := time.FixedZone("the node's", 2*60*60)
	got := parseLine("E1227 09:00:01.000000    4120 main.go:359] text", time.Date(2027, 1, 2, 12, 0, 0, 0, zone))
	if !got.at.Equal(time.Date(2026, 12, 27, 9, 0, 1, 0, zone)) {
		t.Error(got.at)
	}
}

func TestWhatIsACrashLoop(t *testing.T) {
	dies := func(ago time.Duration, pid int) string {
		return klog("I", ago, pid, "Starting") + klog("E", ago, pid, "no lease") + klog("I", ago, pid, "Stopping")
	}
	restart := func(pid int, hasInfo bool) []string {
		routine := klog("E", time.Minute, pid, "no IPv6")
		files := []string{fmt.Sprintf("k.log.ERROR.%d:\n%s", pid, routine), fmt.Sprintf("k.log.INFO.%d:\n%s", pid, routine+klog("I", 0, pid, "Syncing"))}
		if !hasInfo {
			return files[:1]
		}
		return files
	}
	var turns string
	for i := range 10 {
		turns += klog("E", time.Duration(10-i)*time.Second, 1+i%2, "busy")
	}
	a := dies(9*time.Second, 1)
	b := dies(6*time.Second, 2)
	c := dies(3*time.Second, 3)
	next := klog("I", 0, 99, "Starting")
	for _, tc := range []struct {
		name   string
		daemon Daemon
		files  []string
		want   bool
	}{
		{"three starts in one file", flanneld, []string{a + b + c + next}, true},
		{"a file for each start", flanneld, []string{a, b, c, next}, true},
		{"two processes that take turns in one file", flanneld, []string{turns}, false},
		{"one process in rotated files", flanneld, []string{klog("E", 9*time.Second, 1, "a"), klog("E", 6*time.Second, 1, "b"), klog("E", 0, 1, "c")}, false},
		{"clean restarts with a file for errors", flanneld, slices.Concat(restart(1, true), restart(2, true), restart(3, true)), false},
		{"only those files are left", flanneld, slices.Concat(restart(1, false), restart(2, false), restart(3, false)), false},
		{"two starts", flanneld, []string{a + b + next}, false},
		{"one start in three files", flanneld, []string{a, a, a}, false},
		{"the third is still running", flanneld, []string{a + b + dies(0, 99)}, false},
		{"they went on after their errors", flanneld, []string{a + strings.Repeat(klog("I", 8*time.Second, 1, "fine"), 20) + b + c}, false},
		{"they are far apart", flanneld, []string{dies(20*time.Minute, 1) + b + c}, false},
		{"it has been stable since", flanneld, []string{dies(4*time.Minute, 1) + dies(3*time.Minute, 2) + dies(150*time.Second, 3) + next}, false},
		{"a step of the start-up", calicoStartUp, []string{a + b + c}, true},
		{"that step has succeeded since", calicoStartUp, []string{a + b + c + next}, false},
	} {
		t.Run(tc.name, func(t *testing.T) {
			if _, loops := read(t, tc.daemon, true, tc.files...); loops != tc.want {
				t.Errorf("got %t", loops)
			}
		})
	}
}

func TestWhenAnErrorCountsAsRepeated(t *testing.T) {
	for _, tc := range []struct {
		name             string
		from, until, gap int // in seconds
		isRunning, want  bool
	}{
		{"for a minute, and still", 70, 0, 10, true, true},
		{"with a long back-off", 200, 50, 50, true, true},
		{"for half a minute", 30, 0, 5, true, false},
		{"it has stopped", 200, 60, 10, true, false},
		{"twice", 90, 0, 90, true, false},
		{"by a process that has ended", 70, 0, 10, false, false},
	} {
		t.Run(tc.name, func(t *testing.T) {
			var text string
			for ago := tc.from; ago >= tc.until; ago -= tc.gap {
				text += klog("E", time.Duration(ago)*time.Second, 99, fmt.Sprint("no answer on port ", ago)) + klog("I", time.Duration(ago)*time.Second, 99, "Retrying")
			}
			if log, _ := read(t, flanneld, tc.isRunning, text); log.IsRepeated != tc.want {
				t.Errorf("got %+v", log)
			}
		})
	}
}

func TestAStepOfTheStartUpThatHasJustLoggedMayBeUnderWay(t *testing.T) {
	log, _ := read(t, calicoStartUp, false, klog("F", 9*time.Second, 1, "no address")+klog("I", 0, 2, "Starting"))
	if log.Text != "no address" {
		t.Errorf("got %+v", log)
	}
}

func TestAStepOfTheStartUpThatHasEndedIsNotTakenForOneUnderWay(t *testing.T) {
	felixSince := func(ago time.Duration, pid int) []process.Process {
		args := []string{"calico-node.exe", "-felix"}
		return []process.Process{{Name: "calico-node", PID: pid, Args: args, Started: time.Now().Add(-ago)}}
	}
	secondTry := func(ago time.Duration) string {
		return klog("F", ago+5*time.Second, 1, "no address") + klog("I", ago, 2, "done")
	}
	var slow string
	for ago := 100 * time.Second; ago > 0; ago -= 10 * time.Second {
		slow += klog("E", ago, 1, "slow")
	}
	for _, tc := range []struct {
		name, log string
		running   []process.Process
		want      string
	}{
		{"Felix has started since", secondTry(20 * time.Second), felixSince(10*time.Second, 3), "done"},
		{"a later process has its ID", secondTry(time.Hour), felixSince(time.Minute, 2), "done"},
		{"its script goes on", klog("E", 0, 1, "no IPv6") + klog("I", 0, 1, "done") + "a\nb\n", nil, "done | a | b"},
		{"it died after a repeated error", slow + klog("F", 0, 1, "no address"), nil, "no address"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			dir := t.TempDir()
			if err := os.WriteFile(filepath.Join(dir, "log"), []byte(tc.log), 0o600); err != nil {
				t.Fatal(err)
			}
			log, _ := calicoStartUp.Read(newest(matching(dir, "*")), tc.running, volatile.Clock{})
			if log.Text != tc.want {
				t.Errorf("got %q, want %q", log.Text, tc.want)
			}
		})
	}
}

func TestOnlyAFewOtherErrorsAreQuotedAndWithoutSecrets(t *testing.T) {
	var lines string
	for _, text := range []string{"a", "b", "c password=hunter2", "d 1", "d 2", "e"} {
		lines += klog("E", 0, 99, text)
	}
	log, _ := read(t, flanneld, true, lines)
	got := []string{log.Text}
	for _, other := range log.Others {
		got = append(got, other.Text)
	}
	if want := []string{"e", "d 2", "c password=[blank]", "b"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

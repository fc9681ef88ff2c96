package doctor

import (
	"embed"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hnsgate/hnsgate/internal/eventlog"
	"github.com/hnsgate/hnsgate/internal/host/hosttest"
	"github.com/hnsgate/hnsgate/internal/ops/containerd"
	"github.com/hnsgate/hnsgate/internal/ops/doctor/survey"
	"github.com/hnsgate/hnsgate/internal/profile"
	"github.com/hnsgate/hnsgate/internal/sys/process"
	"github.com/hnsgate/hnsgate/internal/sys/services"
)

const flanneldLog = "agent/logs/flanneld.log"

func klogError(at time.Time, text string) string {
	return "E" + at.Format("0102 15:04:05.000000") + "    4120 main.go:359] " + text + "\n"
}

func TestAMissingAgentFailsOnlyWithASecondSign(t *testing.T) {
	const died = "E1227 09:00:01.000000    4120 main.go:359] no adapter\x1b[2J\n"
	for _, tc := range []struct{ name, log, content, want string }{
		{"no log", "", "", "^warn agent: flanneld is not running"},
		{"RKE2's log", flanneldLog, died, `^fail.*the last error of flanneld, \S+ ago in \S+flanneld.log: no adapter \[2J$`},
		{"an empty log", flanneldLog, "", `^fail.*the log of flanneld is \S+flanneld.log$`},
		{"a script's log", flanneldLog, "a\nb\nc\nd\n", `^fail.*the last lines of flanneld, 10s ago in \S+: b \| c \| d$`},
		{"an error far from the end", flanneldLog, died + strings.Repeat("line\n", 80_000), `^fail.*the last lines`},
		{"a long error", flanneldLog, klogError(time.Time{}, strings.Repeat("x", 9000)), `: x{990,1000}\.\.\.x{990,1000}$`},
		{"a system pod's log", "var/log/pods/kube-flannel_kube-flannel-ds-x_1/c/7.log", died, "^fail.*7.log: no adapter"},
		{"a tenant's pod", "var/log/pods/default_kube-flannel-ds-x_1/c/7.log", died, "^warn.*to have none$"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				n := hosttest.New(t)
				n.Running = []process.Process{{Name: "kube-proxy"}}
				if tc.log != "" {
					n.Write(tc.log, tc.content)
				}
				wants(t, "agent", finding(surveyOf(t, n), "agent"), tc.want)
			})
		})
	}
}

func TestOneLookWaitsForAnAgentThatIsRestarting(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := hosttest.New(t)
		all := n.Running
		n.SetRunning()
		n.Write(flanneldLog, "all is well\n")
		time.Sleep(time.Hour) // the date of its log is not the time of its death
		time.AfterFunc(5*time.Second, func() { n.SetRunning(all...) })
		wants(t, "agent", finding(surveyOf(t, n), "agent"), "^ok")
	})
}

func TestARunningAgentsErrorExplainsAMissingNetworkUnlessAnEarlierProcessLoggedIt(t *testing.T) {
	for _, tc := range []struct {
		name                 string
		errorAge, processAge time.Duration
		want                 string
	}{
		{"recent", time.Minute, time.Hour, "the last error of flanneld, 1m0s ago in .*: no lease$"},
		{"old", 30 * time.Minute, time.Hour, "the last error of flanneld, 30m0s ago in .*: no lease$"},
		{"from long before a start that has just begun", time.Hour, time.Second, "the log of flanneld is .*flanneld.log$"},
		{"from before a start that has just begun", time.Minute, time.Second, "the last error of flanneld"},
		{"from before a start that has lasted", 4 * time.Minute, 3 * time.Minute, "the log of flanneld is .*flanneld.log$"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				n := hosttest.New(t, hosttest.NoNetwork)
				n.Running[0].Started = time.Now().Add(-tc.processAge)
				n.Write(flanneldLog, klogError(time.Now().Add(-tc.errorAge), "no lease"))
				node := surveyOf(t, n)
				wants(t, "doctor", finding(node, "network"), tc.want)
				brief := Judge(node, Options{}).Brief()
				if strings.Contains(brief, "no lease") {
					t.Errorf("the probe quotes the log: %s", brief)
				}
				isQuoted := strings.Contains(tc.want, "last error")
				if isQuoted != strings.HasSuffix(brief, "doctor has the last error of flanneld") {
					t.Errorf("the probe should point to doctor only if that has an error: %s", brief)
				}
			})
		})
	}
}

func TestAnAgentThatRepeatsAnErrorWarnsAndExplainsMissingRoutes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := hosttest.New(t)
		n.Running[0].Started = time.Now()
		n.Routes.Routes = nil
		time.Sleep(time.Hour)
		var log string
		for i := range 9 {
			log += klogError(time.Now().Add(time.Duration(i-8)*10*time.Second), "failed to list *v1.Node: Unauthorized")
		}
		n.Write(flanneldLog, log)
		node := surveyOf(t, n)
		wants(t, "agent", finding(node, "agent"), "^warn.*flanneld is running, but keeps logging one error.*Unauthorized$")
		wants(t, "routes", finding(node, "routes"), "^warn.*the last error of flanneld.*Unauthorized$")
	})
}

// A line of these logs starts with how many seconds ago it was written, and a file with "== " and its name.
//
//go:embed testdata/working
var workingLogs embed.FS

func TestNoWorkingNodesLogsFailAFinding(t *testing.T) {
	paths, _ := fs.Glob(workingLogs, "testdata/working/*.txt")
	if len(paths) == 0 {
		t.Fatal("there are no logs")
	}
	for _, path := range paths {
		for _, processAge := range []time.Duration{20 * time.Second, time.Hour} {
			if strings.Contains(path, "lasted") && processAge < time.Hour {
				continue // That log shows a working node only if its process is old.
			}
			t.Run(fmt.Sprint(filepath.Base(path), " with processes of ", processAge), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					if report := judgeWithLogs(t, path, processAge); !report.OK {
						t.Error(report.Brief())
					}
				})
			})
		}
	}
}

// judgeWithLogs returns the report on a healthy node with the logs in this file. Its daemons have the process ID 9000.
func judgeWithLogs(t *testing.T, path string, processAge time.Duration) Report {
	p := profile.Flannel
	if strings.Contains(path, "calico") {
		p = profile.Calico
	}
	n := hosttest.New(t)
	time.Sleep(2 * time.Hour)
	for i := range n.Running {
		n.Running[i].PID = 9000
		n.Running[i].Started = time.Now().Add(-processAge)
	}
	n.Write("net.d/10.conf", n.Entry(p.Plugins[0], ""))
	n.Write("bin/host-local", "x")
	n.Write("bin/win-overlay", "x")
	writeLogs(t, n, path)
	surveyor := survey.Surveyor{Machine: n, Profile: p, Timeout: time.Second, Thorough: true}
	runtime := containerd.Runtime{Dirs: containerd.Dirs{Conf: n.Path("net.d"), Bin: n.Path("bin")}, MaxConfigs: 1}
	return Judge(surveyor.Read(t.Context(), runtime), Options{})
}

func writeLogs(t *testing.T, n *hosttest.Node, path string) {
	data, err := workingLogs.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range strings.Split(string(data), "\n== ")[1:] {
		name, lines, _ := strings.Cut(file, "\n")
		var log string
		for line := range strings.Lines(lines) {
			seconds, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
			ago, _ := time.ParseDuration(seconds + "s")
			at := time.Now().Add(-ago)
			log += strings.NewReplacer("KLOG", at.Format("0102 15:04:05.000000"), "TIME", at.Format("2006-01-02 15:04:05.000")).Replace(rest) + "\n"
		}
		n.Write(strings.TrimSpace(name), log)
	}
}

func TestALinkInThePlaceOfALogIsNotFollowed(t *testing.T) {
	n := hosttest.New(t, hosttest.NoNetwork)
	n.Write("agent/logs/secret", klogError(time.Now(), "swordfish"))
	if os.Symlink(n.Path("agent/logs/secret"), n.Path(flanneldLog)) != nil {
		t.Skip("this account may not make links")
	}
	if brief := Judge(surveyOf(t, n), Options{}).Text(false); strings.Contains(brief, "swordfish") {
		t.Error(brief)
	}
}

func TestAnOverlayWithoutRoutesWarns(t *testing.T) {
	n := hosttest.New(t)
	wants(t, "with a route", finding(surveyOf(t, n), "routes"), "^$")
	n.Routes.Routes = nil
	wants(t, "without", finding(surveyOf(t, n), "routes"), "^warn.*no route to any other node")
	n.Set(hosttest.OtherType, true)
	wants(t, "an L2Bridge", finding(surveyOf(t, n), "routes"), "^$")
}

func TestABootGetsAFewMinutesToStartItsDaemons(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := hosttest.New(t)
		n.Write(flanneldLog, "bye\n")
		time.Sleep(time.Hour)
		n.Reboot()
		n.SetRunning(process.Process{Name: "kube-proxy"})
		time.Sleep(time.Minute)
		wants(t, "early", finding(surveyOf(t, n), "agent"), "^warn.*flanneld has not started yet")
		time.Sleep(5 * time.Minute)
		wants(t, "late", finding(surveyOf(t, n), "agent"), "^fail.*flanneld is not running")
	})
}

func TestWhereKubeProxysLogIsFound(t *testing.T) {
	const pods = "var/log/pods/kube-system_"
	for _, tc := range []struct {
		name, file string
		service    func(dir string) services.Service
		want       string
	}{
		{"--log-file", "x/p.txt", func(dir string) services.Service {
			return services.Service{Name: "KubeProxy", Args: []string{"runner.exe", "--log-file=" + filepath.Join(dir, "p.txt")}}
		}, "^fail.*panic: oops"},
		{"--log_dir", "x/kube-proxy.exe.host.user.log.ERROR.20261230-010101.4120", func(dir string) services.Service {
			return services.Service{Name: "any", Args: []string{`C:\k\kube-proxy.exe`, "-log_dir", dir}}
		}, "^fail.*panic: oops"},
		{"nssm", "x/err.txt", func(dir string) services.Service {
			return services.Service{Name: "kube-proxy", Args: []string{"powershell.exe"}, Dir: dir, Logs: []string{"err.txt"}}
		}, "^fail.*panic: oops"},
		{"a service without a log", "x/other", func(string) services.Service {
			return services.Service{Name: "kube-proxy", Args: []string{"kube-proxy.exe"}}
		}, "^fail.*start it again$"},
		{"Microsoft's scripts", "k/kube-proxy.exe.host.user.log.INFO.20261230-010101.4120", nil, "^fail.*panic: oops"},
		{"OpenShift", "var/log/kube-proxy/kube-proxy.log", nil, "^fail.*panic: oops"},
		{"its pod", pods + "kube-proxy-windows-x7k2p_1/kube-proxy/0.log", nil, "^fail.*panic: oops"},
		{"another pod", pods + "kube-proxy-metrics-exporter-x7k2p_1/kube-proxy/0.log", nil, "^warn"},
		{"another pod without a suffix", pods + "kube-proxy-metrics-exporter_1/kube-proxy/0.log", nil, "^warn"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				n := hosttest.New(t)
				time.Sleep(time.Hour)
				n.SetRunning(process.Process{Name: "flanneld"})
				n.Write(tc.file, "panic: oops\n")
				if tc.service != nil {
					n.Registered = []services.Service{tc.service(n.Path("x"))}
				}
				wants(t, "agent", finding(surveyOf(t, n), "agent"), tc.want)
			})
		})
	}
}

func TestAProcessThatCannotBeOpenedIsUnknown(t *testing.T) {
	n := hosttest.New(t)
	n.Running[0].IsUnknown = true
	wants(t, "agent", finding(surveyOf(t, n), "agent"), "^unknown.*flanneld cannot be opened")
}

func TestAPluginsMessageThatExplainsNothingBringsTheAgentsError(t *testing.T) {
	n := hosttest.New(t)
	n.Write(flanneldLog, klogError(time.Now(), "no lease"))
	n.Write("bin/host-local", "x")
	n.Write("bin/win-overlay", "x")
	failure := eventlog.Event{Time: time.Now(), Msg: eventlog.Failed, Caller: eventlog.Caller{Verb: "ADD", Pod: "ns/web"}, Reason: eventlog.PluginFailed, Seen: "exit 1: oops"}
	n.Write("log", strings.Repeat(string(failure.Line()), 3))
	node := surveyOf(t, n)
	wants(t, "doctor", finding(node, PluginErrors), "^fail.*oops.*the last error of flanneld.*no lease$")
	wants(t, "the probe", Judge(node, Options{}).Brief(), `^plugin-errors: the last 3 ADDs, of 1 pod, have failed \(doctor has the message\);.*doctor has the last error of flanneld$`)
}

// nodeWithLog returns a node whose daemons have run for an hour, with this log.
func nodeWithLog(t *testing.T, path string, lines func(now time.Time) string, faults ...hosttest.Fault) *hosttest.Node {
	n := hosttest.New(t, faults...)
	for i := range n.Running {
		n.Running[i].Started = time.Now()
	}
	time.Sleep(time.Hour)
	n.Write(path, lines(time.Now()))
	return n
}

// syncsOfKubeProxy logs these errors at each sync, and then one for each Service that has no pods.
func syncsOfKubeProxy(errors ...string) func(time.Time) string {
	return func(now time.Time) (log string) {
		for ago := 3 * time.Minute; ago > 0; ago -= 20 * time.Second {
			for _, text := range errors {
				log += klogError(now.Add(-ago), text)
			}
			for _, service := range strings.Fields("a b c d e f") {
				log += klogError(now.Add(-ago), `"No endpoints" serviceName="shop/`+service+`:http"`)
			}
		}
		return log
	}
}

func TestKubeProxysRoutineErrorsAreNoWarning(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := nodeWithLog(t, "agent/logs/kube-proxy.log", syncsOfKubeProxy())
		wants(t, "agent", finding(surveyOf(t, n), "agent"), "^ok")
	})
}

func TestTheCauseOfMissingDNSIsQuotedBesideRoutineErrors(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := nodeWithLog(t, "agent/logs/kube-proxy.log", syncsOfKubeProxy(`"Policy creation failed" err="the port exists"`))
		node := surveyOf(t, n)
		node.DNS.IsServed.Asked = true
		got := finding(node, "dns")
		wants(t, "dns", got, `^fail.*the last error of kube-proxy, 20s ago .*"No endpoints".*; another, 20s ago: "Policy creation failed" err="the port exists"$`)
		if count := strings.Count(got, "No endpoints"); count != 1 {
			t.Errorf("the routine error is quoted %d times", count)
		}
		if brief := Judge(node, Options{}).Brief(); strings.Contains(brief, "the port exists") {
			t.Errorf("the probe quotes the log: %s", brief)
		}
	})
}

func TestAnOldErrorOfTheRunningAgentExplainsMissingRoutes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := nodeWithLog(t, flanneldLog, func(now time.Time) string {
			return klogError(now.Add(-2*time.Hour), "from an earlier process") + klogError(now.Add(-50*time.Minute), "wrong VNI")
		})
		n.Routes.Routes = nil
		wants(t, "routes", finding(surveyOf(t, n), "routes"), "^warn.*the last error of flanneld, 50m0s ago in .*: wrong VNI$")
	})
}

func TestAnOldErrorIsNotQuotedIfTheAgentsStartIsUnknown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := nodeWithLog(t, flanneldLog, func(now time.Time) string { return klogError(now.Add(-250*time.Hour), "old") })
		n.Running[0].Started = time.Time{}
		n.Routes.Routes = nil
		wants(t, "routes", finding(surveyOf(t, n), "routes"), "^warn.*the log of flanneld is .*flanneld.log$")
	})
}

func TestAStartUpThatIsUnderWayIsExplainedByTheTryBefore(t *testing.T) {
	tries := func(now time.Time) (log string) {
		line := func(ago time.Duration, level string, pid int, text string) {
			log += fmt.Sprintf("%s [%s][%d] startup.go 1: %s\n", now.Add(-ago).Format("2006-01-02 15:04:05.000"), level, pid, text)
		}
		for try := range 5 {
			line(20*time.Minute-time.Duration(try)*time.Second, "FATAL", 100+try, "no address was detected")
		}
		line(19*time.Minute, "INFO", 200, "Starting")
		line(19*time.Minute, "INFO", 200, "Checking the datastore")
		return log
	}
	for _, tc := range []struct {
		name string
		pid  int
		want string
	}{
		{"its process runs", 200, "the last error of Calico's start-up, 19m56s ago in .*: no address was detected$"},
		{"it has ended", 300, `the last lines of Calico's start-up, .*: Starting \| Checking the datastore$`},
	} {
		t.Run(tc.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				n := nodeWithLog(t, "agent/logs/calico-node.log", tries, hosttest.NoNetwork)
				n.SetRunning(process.Process{Name: "calico-node", PID: tc.pid, Args: []string{"calico-node.exe", "-startup"}})
				n.Write("net.d/10.conf", n.Entry("calico", ""))
				surveyor := survey.Surveyor{Machine: n, Profile: profile.Calico, Timeout: time.Minute}
				node := surveyor.Read(t.Context(), containerd.Runtime{Dirs: containerd.Dirs{Conf: n.Path("net.d"), Bin: n.Path("bin")}})
				wants(t, "network", finding(node, "network"), tc.want)
			})
		})
	}
}

func TestARuntimeThatIsNotRunningIsNamedFirst(t *testing.T) {
	for _, tc := range []struct {
		name    string
		running []process.Process
		want    string
	}{
		{"nothing runs", nil, "does not exist; containerd is not running"},
		{"only a shim is left", []process.Process{{Name: "containerd-shim-runhcs-v1"}}, "does not exist; containerd is not running"},
		{"containerd runs", []process.Process{{Name: "containerd"}}, "does not exist; flanneld is not running"},
		{"Docker runs", []process.Process{{Name: "dockerd"}}, "does not exist; flanneld is not running"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			n := hosttest.New(t, hosttest.NoNetwork)
			n.SetRunning(tc.running...)
			report := Judge(surveyOf(t, n), Options{})
			wants(t, "the probe", report.Brief(), tc.want)
			for _, f := range report.Findings {
				if regexp.MustCompile(`\blog\b`).MatchString(f.Remedy) {
					t.Errorf("there is no log, but a remedy is: %s", f.Remedy)
				}
			}
		})
	}
}

package doctor

import (
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hnsgate/hnsgate/internal/cli/host/hosttest"
	"github.com/hnsgate/hnsgate/internal/sys/process"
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
		{"an error far from the end", flanneldLog, died + strings.Repeat("line\n", 20_000), `^fail.*the last lines`},
		{"a long error", flanneldLog, klogError(time.Time{}, strings.Repeat("x", 9000)), `: x{100,130}\.\.\.x{100,130}$`},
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
		n.Write(flanneldLog, "bye\n")
		time.AfterFunc(5*time.Second, func() { n.SetRunning(all...) })
		wants(t, "agent", finding(surveyOf(t, n), "agent"), "^ok")
	})
}

func TestARunningAgentsErrorExplainsAMissingNetworkOnlyIfItIsRecent(t *testing.T) {
	for _, tc := range []struct {
		name                 string
		errorAge, processAge time.Duration
		want                 string
	}{
		{"recent", time.Minute, time.Hour, "the last error of flanneld, 1m0s ago in .*: no lease$"},
		{"old", 30 * time.Minute, time.Hour, "the log of flanneld is .*flanneld.log$"},
		{"from before its start", time.Minute, time.Second, "the log of flanneld is .*flanneld.log$"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				n := hosttest.New(t, hosttest.NoNetwork)
				n.Running[0].Started = time.Now().Add(-tc.processAge)
				n.Write(flanneldLog, klogError(time.Now().Add(-tc.errorAge), "no lease"))
				wants(t, "brief", Judge(surveyOf(t, n), Options{}).Brief(), "^network: .*"+tc.want)
			})
		})
	}
}

func TestNoLogIsReadOnAHealthyNode(t *testing.T) {
	n := hosttest.New(t)
	n.Write(flanneldLog, klogError(time.Now(), "harmless"))
	for _, d := range surveyOf(t, n).Daemons {
		if d.Log.Path != "" {
			t.Errorf("it has read %s", d.Log.Path)
		}
	}
}

func TestALinkInThePlaceOfALogIsNotFollowed(t *testing.T) {
	n := hosttest.New(t, hosttest.NoNetwork)
	n.Write("agent/logs/secret", klogError(time.Now(), "swordfish"))
	if os.Symlink(n.Path("agent/logs/secret"), n.Path(flanneldLog)) != nil {
		t.Skip("this account may not make links")
	}
	if brief := Judge(surveyOf(t, n), Options{}).Brief(); strings.Contains(brief, "swordfish") {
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

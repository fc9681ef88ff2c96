package cli

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hnsgate/hnsgate/internal/host/hosttest"
	"github.com/hnsgate/hnsgate/internal/profile"
)

func runAs(t *testing.T, p profile.Profile, n *hosttest.Node, line string) (code int, output string) {
	var out strings.Builder
	c := command{machine: n, profile: p, stdin: strings.NewReader(""), stdout: &out, stderr: &out}
	code = c.run(t.Context(), append(strings.Fields(line), "--conf-dir", n.Path("net.d"), "--bin-dir", n.Path("bin")))
	return code, strings.Join(strings.Fields(out.String()), " ")
}

func TestANetworkThatTheStartUpHasNotMadeIsNotReady(t *testing.T) {
	for _, tc := range []struct{ line, want string }{
		{"wait --timeout 5", "network: HNS network Calico does not exist, and that has lasted for 55s"},
		{"wait --timeout 0 --network Calico", "not ready: network: "},
		{"wait --timeout 0 --json", `"ready":false,"waitedMs":0,"check":"network","reason":"handed-over"`},
		{"doctor --brief", "network: HNS network Calico does not exist"},
		{"doctor", "The pod network is not ready."},
	} {
		t.Run(tc.line, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				n := hosttest.New(t, hosttest.NoNetwork)
				n.Latency = 250 * time.Millisecond
				n.Write("net.d/10-calico.conf", n.Entry("calico", ""))
				n.WriteCalicoMarker()
				if code, out := runAs(t, profile.Calico, n, "wait --timeout 50"); code != 1 {
					t.Fatalf("the first wait exits with %d: %s", code, out)
				}
				n.Latency = 0
				code, out := runAs(t, profile.Calico, n, tc.line)
				if code != 1 {
					t.Errorf("it exits with %d", code)
				}
				if !strings.Contains(out, tc.want) {
					t.Errorf("got %s\nwant %s", out, tc.want)
				}
			})
		})
	}
}

func TestANetworkThatOnlyADDMakesIsReady(t *testing.T) {
	n := hosttest.New(t, hosttest.NoNetwork)
	n.Write("net.d/10.conf", n.Entry("sdnbridge", ""))
	n.Write("bin/sdnbridge", "x")
	if code, out := runAs(t, profile.Flannel, n, "wait --timeout 0"); code != 0 {
		t.Errorf("it exits with %d: %s", code, out)
	}
}

func TestOnlyAnEnforcingGateIsSaidToHoldPods(t *testing.T) {
	for _, tc := range []struct {
		name, plugin, readiness string
		holds                   bool
	}{
		{"enforcing", "calico-win", "", true},
		{"observing", "calico-win", `"onTimeout": "delegate", "timeout": 0`, false},
		{"without hnsgate", "calico", "", false},
	} {
		for _, line := range []string{"doctor", "wait --timeout 0"} {
			t.Run(tc.name+"/"+line, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					n := hosttest.New(t)
					n.Write("net.d/10-calico.conf", n.Entry(tc.plugin, tc.readiness))
					n.WriteCalicoMarker()
					time.Sleep(time.Hour)
					n.Reboot()
					_, out := runAs(t, profile.Calico, n, line)
					if !strings.Contains(out, "is left over") {
						t.Errorf("it finds no leftover: %s", out)
					}
					if strings.Contains(out, "pods are held") != tc.holds {
						t.Errorf("got %s", out)
					}
				})
			})
		}
	}
}

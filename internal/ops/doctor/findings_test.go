package doctor

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hnsgate/hnsgate/internal/eventlog"
	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/internal/hns"
	"github.com/hnsgate/hnsgate/internal/host/hosttest"
	"github.com/hnsgate/hnsgate/internal/ops/containerd"
	"github.com/hnsgate/hnsgate/internal/ops/doctor/survey"
	"github.com/hnsgate/hnsgate/internal/profile"
	"github.com/hnsgate/hnsgate/internal/sys/process"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// finding returns the status and the texts of one, or "" if the report lacks it.
func finding(n survey.Node, check hnsready.Check) string {
	for _, f := range Judge(n, Options{}).Findings {
		if f.Check == check {
			return fmt.Sprint(f.Status, " ", f)
		}
	}
	return ""
}

func wants(t *testing.T, name, got, pattern string) {
	t.Helper()
	if !regexp.MustCompile(pattern).MatchString(got) {
		t.Errorf("%s: got %q, want %s", name, got, pattern)
	}
}

func TestDNS(t *testing.T) {
	const ofTheCluster = `"ns.svc.cluster.local", "svc.cluster.local", "cluster.local"`
	for _, tc := range []struct {
		name                            string
		fault                           hosttest.Fault
		server, searches, running, want string
	}{
		{"served", "", hosttest.DNS, ofTheCluster, "", "^ok"},
		{"kube-proxy is dead", hosttest.NoDNS, hosttest.DNS, ofTheCluster, "", "^fail.* 10.43.0.10.*is not running.*many minutes"},
		{"it has vanished", hosttest.NoDNS, hosttest.DNS, ofTheCluster, "kube-proxy", "^fail.*kube-proxy is running"},
		{"clusterDNS is no Service", "", "198.51.100.53", ofTheCluster, "", "^unknown.*may not be a Service's address"},
		{"a server of its own", hosttest.NoDNS, "198.51.100.53", `"example.com"`, "", "^$"},
		{"a cache on the node", hosttest.NoDNS, "169.254.20.10", ofTheCluster, "", "^$"},
		{"HNS is down", hosttest.Down, hosttest.DNS, ofTheCluster, "", "^$"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			n := hosttest.New(t, tc.fault)
			n.Running = []process.Process{{Name: tc.running}}
			n.Attach("web", "s1", "")
			n.SetEndpoint("s1", true)
			resolver := fmt.Sprintf(`{"capabilityArgs": {"dns": {"Servers": [%q], "Searches": [%s]}},`, tc.server, tc.searches)
			n.Write("results/n-s1-eth0", strings.Replace(n.Read("results/n-s1-eth0"), "{", resolver, 1))
			wants(t, tc.name, finding(surveyOf(t, n), "dns"), tc.want)
		})
	}
}

func TestLeases(t *testing.T) {
	for _, tc := range []struct {
		name string
		dead int
		age  time.Duration
		want string
	}{
		{"a pod and the source VIP", 0, time.Hour, "^$"},
		{"ADDs in progress", 3, time.Minute, "^$"},
		{"leaks", 3, time.Hour, "^warn.* have 3 .*networks.flannel.4096"},
		{"one is free", 250, time.Hour, "^warn.* have 250 "},
		{"none is", 251, time.Hour, "^fail.*no address is free.* have 251 "},
	} {
		t.Run(tc.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				n, live := hosttest.New(t), strings.Repeat("a", 64)
				n.Attach("web", live, "")
				n.SetEndpoint(live, true)
				n.Write("networks/flannel.4096/10.42.2.2", live+"\r\neth0")
				n.Write("networks/flannel.4096/10.42.2.3", "dummy\r\nsource-vip")
				n.Write("networks/flannel.4096/last_reserved_ip.0", "10.42.2.3")
				for i := range tc.dead {
					n.Write(fmt.Sprint("networks/flannel.4096/10.42.2.", 4+i), fmt.Sprintf("%064x\r\neth0", i))
				}
				time.Sleep(tc.age)
				wants(t, tc.name, finding(surveyOf(t, n), "leases"), tc.want)
			})
		})
	}
}

func TestEndpointStates(t *testing.T) {
	for state, want := range []string{"^$", "^warn.*ns/web.*not attached", "^$", "^$", "detached", "degraded", "destroyed", "^$"} {
		synctest.Test(t, func(t *testing.T) {
			n := hosttest.New(t)
			n.Attach("web", "s1", "")
			n.SetEndpoint("s1", true)
			n.Pods[0].State = state
			if state == hns.Created {
				wants(t, "starting", finding(surveyOf(t, n), "endpoint-state"), "^$")
			}
			time.Sleep(time.Hour)
			node := surveyOf(t, n)
			wants(t, fmt.Sprint(state), finding(node, "endpoint-state"), want)
			wants(t, "for repair", fmt.Sprint(Judge(node, Options{}).CutOff), `^\[\]$`)
		})
	}
}

func TestPolicies(t *testing.T) {
	for _, tc := range []struct{ name, value, quoted string }{
		{"a placeholder in a list", `"ExceptionList": ["10.42.0.0/16", "<your service cidr>"]`, "<your service cidr>"},
		{"a template variable", `"Settings": {"DestinationPrefix": "__K8S_SERVICE_CIDR__"}`, "__K8S_SERVICE_CIDR__"},
		{"a bad prefix length", `"Settings": {"Exceptions": ["10.43.0.0/33"]}`, "10.43.0.0/33"},
		{"a route with an empty destination", `"Type": "SDNRoute", "DestinationPrefix": ""`, "DestinationPrefix"},
		{"OpenShift's OutBoundNAT", `"type": "OutBoundNAT", "settings": {"exceptionList": ["10.43.0.0/16"], "destinationPrefix": ""}`, ""},
		{"values that may be empty", `"Settings": {"ProviderAddress": "", "Exceptions": []}`, ""},
		{"ranges and IPv6", `"RemoteAddresses": "10.0.0.1-10.0.0.9, fd00::/8", "Id": "x"`, ""},
	} {
		t.Run(tc.name, func(t *testing.T) {
			policy := `"type": "win-overlay", "Policies": [{"Name": "EndpointPolicy", "Value": {` + tc.value + `}}]`
			r, _ := examine(t, map[string]string{"10.conf": strings.Replace(theirs, `"type": "win-overlay"`, policy, 1)}, "")
			got := slices.ContainsFunc(r.Findings, func(f Finding) bool {
				return f.Check == "policies" && f.Status == Warns && strings.Contains(f.Seen, tc.quoted)
			})
			if got != (tc.quoted != "") {
				t.Errorf("%s:\n%s", tc.value, r.Text(false))
			}
		})
	}
}

func TestCalicosParts(t *testing.T) {
	for _, tc := range []struct{ mode, running, want string }{
		{"vxlan", "calico-node -felix", "^ok"},
		{"vxlan", "calico component felix", "^ok"},
		{"vxlan", "calico", "^warn agent: Felix is not running"}, // a call of the plugin
		{"vxlan", "calico-node -startup", "^warn agent: Felix is not running[^;]*; start"},
		{"windows-bgp", "calico-node -confd -confd-confdir=felix", "^warn agent: Felix is not running[^;]*; start"},
		{"windows-bgp", "calico component felix", "^warn agent: confd is not running[^;]*; start"},
		{"windows-bgp", "calico-node -confd,calico-node -felix", "^ok"},
	} {
		t.Run(tc.mode+" with "+tc.running, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				n := hosttest.New(t)
				n.Running = []process.Process{{Name: "kube-proxy"}}
				for line := range strings.SplitSeq(tc.running, ",") {
					n.Running = append(n.Running, process.Process{Name: strings.Fields(line)[0], Args: strings.Fields(line)})
				}
				n.Attach("web", "s1", "")
				n.Write("net.d/10.conf", strings.Replace(n.Entry("calico", ""), "vxlan", tc.mode, 1))
				surveyor := survey.Surveyor{Machine: n, Profile: profile.Calico, Timeout: time.Minute}
				node := surveyor.Read(t.Context(), containerd.Runtime{Dirs: containerd.Dirs{Conf: n.Path("net.d"), Bin: n.Path("bin")}})
				wants(t, tc.running, finding(node, "agent"), tc.want)
				if mayBeDEL := tc.running == "calico"; strings.HasPrefix(finding(node, CutOff), "warn") != mayBeDEL {
					t.Errorf("%s: %s", tc.running, finding(node, CutOff))
				}
			})
		})
	}
}

func TestTheProbeGivesTheCauseThatThePodsEventDoes(t *testing.T) {
	node := surveyOf(t, hosttest.New(t, hosttest.NoFile, hosttest.NoAddress))
	wants(t, "brief", Judge(node, Options{}).Brief(), "^subnet-file: .*no adapter has it, so flanneld is stuck")
}

func TestSkipTurnsOffAFinding(t *testing.T) {
	n := hosttest.New(t)
	n.Running = nil
	for _, tc := range []struct{ name, readiness, want string }{
		{"not skipped", "", "^warn"},
		{"skipped", `"skip": ["agent"]`, "^$"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			n.Write("net.d/10.conf", n.Entry("flannel-win", tc.readiness))
			surveyor := survey.Surveyor{Machine: n, Profile: profile.Flannel, Timeout: time.Minute}
			node := surveyor.Read(t.Context(), containerd.Runtime{Dirs: containerd.Dirs{Conf: n.Path("net.d"), Bin: n.Path("bin")}})
			wants(t, tc.readiness, finding(node, "agent"), tc.want)
			wants(t, tc.readiness, finding(node, "config"), "^ok")
		})
	}
}

func TestAnOverlayWithoutARouteToServicesWarns(t *testing.T) {
	n := hosttest.New(t)
	whole := n.Entry("flannel", "")
	without := strings.Replace(whole, "ROUTE", "OutBoundNAT", 1)
	const gateOnly = `{"type": "flannel-win", "readiness": {"gateOnly": true}},`
	for _, tc := range []struct{ name, entries, want string }{
		{"with a route", whole, "^$"},
		{"with a route, behind a gate", gateOnly + whole, "^$"},
		{"a bridge needs none", strings.Replace(without, "win-overlay", "win-bridge", 1), "^$"},
		{"without one", without, "^warn.*no route to Services"},
		{"without one, behind a gate", gateOnly + without, "^warn.*no route to Services"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			n.Write("net.d/05.conflist", `{"name": "flannel.4096", "plugins": [`+tc.entries+`]}`)
			wants(t, "policies", finding(surveyOf(t, n), "policies"), tc.want)
		})
	}
}

func TestAnAcceptedLeftoverIsStillReported(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := hosttest.New(t)
		n.Write("net.d/10.conf", n.Entry("calico-win", ""))
		n.WriteCalicoMarker()
		time.Sleep(time.Hour)
		n.Reboot()
		for _, want := range []string{"^fail.*until 01:10:00 UTC.*pod calico-node-windows", "^warn.*left over.*has not run", "^warn.*left over.*has not run"} {
			surveyor := survey.Surveyor{Machine: n, Profile: profile.Calico, Timeout: time.Minute}
			node := surveyor.Read(t.Context(), containerd.Runtime{Dirs: containerd.Dirs{Conf: n.Path("net.d"), Bin: n.Path("bin")}})
			gate.Record(t.Context(), n, gate.Judge(node.Gate))
			wants(t, "boot", finding(node, "boot"), want)
			time.Sleep(11 * time.Minute)
		}
	})
}

func TestPoliciesBesideFlannelsDelegateDoNotCount(t *testing.T) {
	const policies = `"policies": [{"value": {"type": "ROUTE", "destinationPrefix": "10.43.0.0/16"}}]`
	for _, tc := range []struct{ name, entry, want string }{
		{"in the delegate", `"type": "flannel", "delegate": {"type": "win-overlay", ` + policies + `}`, "^$"},
		{"beside the delegate", `"type": "flannel", "delegate": {"type": "win-overlay"}, ` + policies, "^warn.*no route to Services"},
		{"without flannel", `"type": "win-overlay", ` + policies, "^$"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			n := hosttest.New(t)
			n.Write("net.d/05.conf", `{"name": "n", `+tc.entry+`}`)
			wants(t, "policies", finding(surveyOf(t, n), "policies"), tc.want)
		})
	}
}

func TestAConfigsSecretInAnOldLineIsBlanked(t *testing.T) {
	n := hosttest.New(t)
	n.Write("net.d/05.conf", strings.Replace(n.Entry("flannel", ""), "{", `{"etcd_password": "sword fish", "id": "swordfish", `, 1))
	n.Write("log", string(eventlog.Event{Msg: eventlog.Failed, Seen: "refused sword fish and swordfish"}.Line()))
	if got := surveyOf(t, n).Log.Events[0].Seen; got != "refused [blank] and [blank]" {
		t.Error(got)
	}
}

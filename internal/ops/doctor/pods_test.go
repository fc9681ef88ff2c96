package doctor

import (
	"fmt"
	"net/netip"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hnsgate/hnsgate/internal/hns"
	"github.com/hnsgate/hnsgate/internal/host/hosttest"
	"github.com/hnsgate/hnsgate/internal/ops/containerd"
	"github.com/hnsgate/hnsgate/internal/ops/doctor/survey"
	"github.com/hnsgate/hnsgate/internal/profile"
	"github.com/hnsgate/hnsgate/internal/sys/process"
)

// surveyOf reads a flannel node.
func surveyOf(t *testing.T, n *hosttest.Node) survey.Node {
	n.Write("net.d/10.conf", n.Entry("flannel", ""))
	surveyor := survey.Surveyor{Machine: n, Profile: profile.Flannel, Timeout: time.Minute, Thorough: true}
	return surveyor.Read(t.Context(), containerd.Runtime{Dirs: containerd.Dirs{Conf: n.Path("net.d"), Bin: n.Path("bin")}})
}

func TestWhichPodsAreCutOff(t *testing.T) {
	address := netip.MustParseAddr("10.42.2.2")
	for _, tc := range []struct {
		name     string
		fault    hosttest.Fault
		endpoint hns.Endpoint
		link     string
		want     string
	}{
		{name: "found by its name", endpoint: hns.Endpoint{ID: "e", Name: "s1_k8s_pod_network", NetworkID: "a"}},
		{name: "found by its namespace", endpoint: hns.Endpoint{ID: "e", Name: "named otherwise", NetworkID: "a", Namespace: "guid-of-s1"}},
		{name: "HNS shows it, but not its network", endpoint: hns.Endpoint{ID: "e", Name: "s1_n", NetworkID: "old"}},
		{name: "another pod has its address", endpoint: hns.Endpoint{ID: "e", Name: "s10_n", NetworkID: "a", IP: address}, want: "its HNS endpoint is gone, and another pod has its address"},
		{name: "only a remote endpoint", endpoint: hns.Endpoint{ID: "e", Name: "s1_n", NetworkID: "a", IP: address, Remote: true}, want: "its HNS endpoint is gone"},
		{name: "a Linux link that exists", fault: hosttest.Linux, link: "Ethernet"},
		{name: "a Linux link that is gone", fault: hosttest.Linux, link: "veth1", want: "its link veth1 is gone"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			n := hosttest.New(t, tc.fault)
			n.Attach("web", "s1", tc.link)
			n.Pods = []hns.Endpoint{tc.endpoint}
			want := "[]"
			if tc.want != "" {
				want = "[ns/web (10.42.2.2): " + tc.want + "]"
			}
			node := surveyOf(t, n)
			if len(node.Pods.List) != 1 {
				t.Fatalf("want one pod, got %+v", node.Pods)
			}
			if got := fmt.Sprint(Judge(node, Options{}).CutOff); got != want {
				t.Errorf("cut off: got %s, want %s", got, want)
			}
		})
	}
}

func TestRecordsThatSayNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := hosttest.New(t)
		n.Attach("last-boot", "s1", "")
		time.Sleep(time.Hour)
		n.Reboot()
		n.Attach("an-option", "--all", "")
		n.Write("results/half", `{"containerId": "s2", `)
		n.Write("results/loopback", `{"containerId": "s3", "ifName": "lo"}`)
		pods := surveyOf(t, n).Pods
		if pods.Fault != nil {
			t.Errorf("the records cannot be read: %v", pods.Fault)
		}
		if len(pods.List) != 0 {
			t.Errorf("want no pod, got %+v", pods.List)
		}
		if got := n.Counts().Queries; got != 2 {
			t.Errorf("%d queries, want only one for the network and one for its routes", got)
		}
	})
}

func TestSettleIsNotSureWhileAPluginRuns(t *testing.T) {
	for _, tc := range []struct {
		running  string
		wantSure bool
	}{
		{"flannel", false},
		{"notepad", true},
	} {
		t.Run(tc.running, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				n := hosttest.New(t)
				n.Running = []process.Process{{PID: 7, Name: tc.running}}
				n.Attach("web", "s1", "")
				n.Attach("deleted", "s2", "")
				time.AfterFunc(250*time.Millisecond, func() { n.Remove("results/n-s2-eth0") })
				cutOff, unsure := input{Node: surveyOf(t, n)}.cutOff()
				if left := slices.Concat(cutOff, unsure); len(left) != 1 || left[0].Name != "web" {
					t.Errorf("want only web, got %v", left)
				}
				if isSure := unsure == nil; isSure != tc.wantSure {
					t.Errorf("sure: got %t, want %t", isSure, tc.wantSure)
				}
			})
		})
	}
}

func TestAnErrorIsNeverAbsence(t *testing.T) {
	n := hosttest.New(t, hosttest.V1Fails, hosttest.V2Empty)
	n.Attach("web", "s1", "")
	wants(t, "cut-off", finding(surveyOf(t, n), CutOff), "^unknown")
}

func TestARecordThatCannotBeReadHidesNoOtherPod(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := hosttest.New(t)
		n.Attach("web", "s1", "")
		n.Write("results/broken", "{")
		time.Sleep(time.Minute)
		wants(t, "with a pod cut off", finding(surveyOf(t, n), CutOff), "^fail.*ns/web.*results.broken")
		n.SetEndpoint("s1", true)
		wants(t, "without", finding(surveyOf(t, n), CutOff), "^warn.*results.broken")
	})
}

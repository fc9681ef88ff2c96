package pods

import (
	"fmt"
	"net/netip"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hnsgate/hnsgate/internal/hns"
	"github.com/hnsgate/hnsgate/internal/host/hosttest"
	"github.com/hnsgate/hnsgate/internal/process"
)

func TestCount(t *testing.T) {
	address := netip.MustParseAddr("10.42.2.2")
	for _, tc := range []struct {
		fault    hosttest.Fault
		endpoint hns.Endpoint
		link     string
		want     string
	}{
		{endpoint: hns.Endpoint{Name: "s1_k8s_pod_network", NetworkID: "a"}},
		{endpoint: hns.Endpoint{Name: "named otherwise", NetworkID: "a", Namespace: "guid-of-s1"}},
		{endpoint: hns.Endpoint{Name: "s1_n", NetworkID: "old"}, want: "the network of its HNS endpoint is gone"},
		{endpoint: hns.Endpoint{Name: "s10_n", NetworkID: "a", IP: address}, want: "its HNS endpoint is gone, and another pod has its address"},
		{endpoint: hns.Endpoint{Name: "s1_n", NetworkID: "a", IP: address, Remote: true}, want: "its HNS endpoint is gone"},
		{fault: hosttest.Linux, link: "Ethernet"},
		{fault: hosttest.Linux, link: "veth1", want: "its link veth1 is gone"},
	} {
		n := hosttest.New(t, tc.fault)
		n.Attach("web", "s1", tc.link)
		n.Pods = []hns.Endpoint{tc.endpoint}
		want := "[]"
		if tc.want != "" {
			want = "[ns/web (10.42.2.2): " + tc.want + "]"
		}
		if c, err := Count(t.Context(), n); err != nil || c.Attached != 1 || fmt.Sprint(c.CutOff) != want {
			t.Errorf("%+v: got %+v, %v", tc, c, err)
		}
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
		if c, err := Count(t.Context(), n); err != nil || c.Attached != 0 || n.Counts().Queries != 0 {
			t.Errorf("got %+v, %v", c, err)
		}
	})
}

func TestSettleIsNotSureWhileAPluginRuns(t *testing.T) {
	for running, wantSure := range map[string]bool{"flannel": false, "notepad": true} {
		synctest.Test(t, func(t *testing.T) {
			n := hosttest.New(t)
			n.Running = []process.Process{{PID: 7, Name: running}}
			n.Attach("web", "s1", "")
			n.Attach("deleted", "s2", "")
			c, _ := Count(t.Context(), n)
			time.AfterFunc(settlePoll, func() { n.Remove("results/n-s2-eth0") })
			if left, sure := Settle(t.Context(), n, c.CutOff, []string{"flannel"}); len(left) != 1 || left[0].Name != "web" || sure != wantSure {
				t.Errorf("%s runs: got %v, %t", running, left, sure)
			}
		})
	}
}

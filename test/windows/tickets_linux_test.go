package windows

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/hnsgate/hnsgate/test/agent"
	"github.com/hnsgate/hnsgate/test/build"
	"github.com/hnsgate/hnsgate/test/hnssim"
	"github.com/hnsgate/hnsgate/test/node"
)

// desk is what an operator has: the watcher's output for kubectl logs, the probe for the pod's events, and one exec.
type desk struct {
	node.Site
	t    *testing.T
	logs node.Process
}

func (d desk) run(flags ...string) agent.Output {
	command := agent.Command{Args: append([]string{tool(d.Site), "doctor"}, flags...), Env: []string{"HNSGATE_HOST_IP=" + node.IP}}
	return unwrapLines(d.Start(command).Wait())
}

func (d desk) awaitProbe(text string) {
	d.t.Helper()
	build.Eventually(d.t, "the probe says "+text, func() bool {
		out := d.run("--brief")
		return strings.HasPrefix(out.Stdout, text) && (out.ExitCode == 0) == (out.Stdout == "ready")
	})
}

func openDesk(t *testing.T, s node.Site) desk {
	command := agent.Command{Args: []string{tool(s), "install", "--watch", "--observe"}, Env: []string{"HNSGATE_HOST_IP=" + node.IP}}
	d := desk{s, t, s.Start(command)}
	says(t, d.logs, "the node is ")
	succeeds(t, s.Call("RELOAD", ""))
	return d
}

func TestTicketTheNetworkIsOnTheWrongAdapter(t *testing.T) {
	s := deploy(t, node.RKE2Calico)
	s.SetAdapter("Backup", "198.51.100.7/24")
	s.AddNetwork("198.51.100.7")
	s.WriteFile()
	says(t, openDesk(t, s).logs, "warn host-ip: the network is bound to Backup (198.51.100.7), but the Node's IP 192.0.2.10 is on Ethernet")
}

func TestTicketDNSFailsOnOneNode(t *testing.T) {
	s := deploy(t, node.RKE2Flannel)
	s.BringUpIn(node.Cluster{Pods: 2, LoadBalancers: 5})
	d := openDesk(t, s)
	d.awaitProbe("ready")
	s.HNS.DeleteLoadBalancers(node.DNS)
	s.HNS.AddLoadBalancer(hnssim.LoadBalancer{VIP: node.DNS, Protocol: 6, Port: 9153})
	says(t, d.logs, "fail dns: no load balancer serves 10.43.0.10, the pods' DNS server; kube-proxy is not running")
	d.awaitProbe("dns: ")

	s.HNS.AddLoadBalancer(hnssim.LoadBalancer{VIP: node.DNS, Protocol: 17, Port: 53})
	says(t, d.logs, "ok dns: ")
}

func TestTicketThePoolIsFull(t *testing.T) {
	s := deploy(t, node.RKE2Flannel)
	s.BringUp()
	leakLeases(t, s, 252)
	d := openDesk(t, s)
	says(t, d.logs, "warn leases: dead sandboxes have 252 ")
	getsAddress(t, s.Call("ADD", "last"))
	for _, pod := range []string{"a", "b", "c"} {
		fails(t, s.Call("ADD", pod), 999, "no IP addresses available")
	}
	d.awaitProbe("leases: no address is free: dead sandboxes have 252 ")
	says(t, d.logs, "fail plugin-errors: the last 3 ADDs, of 3 pods, have failed: the real plugin")

	s.Remove(lease(9))
	s.Remove(lease(10))
	getsAddress(t, s.Call("ADD", "d"))
	d.awaitProbe("ready")
}

func TestTicketsAPodHasLostItsEndpointAndWhatHappenedLastNight(t *testing.T) {
	s := deploy(t, node.RKE2Flannel)
	d := openDesk(t, s)
	fails(t, s.Call("ADD", "early"), 999, "subnet.env")
	time.Sleep(3 * time.Second)
	s.BringUp()
	says(t, d.logs, "the node is ready")
	getsAddress(t, s.Call("ADD", "web"))
	s.HNS.DeleteEndpoints("web_")
	says(t, d.logs, "a pod is cut off: default/web")
	d.awaitProbe("cut-off: 1 of 1 pods: default/web")
	d.logs.Kill()
	s.Reboot()
	s.BringUp()

	out := d.run("--since", "1d")
	exits(t, out, 0, "boot the node started", "would have held default/early", "plugin ADD failed for default/early",
		"cut off a pod is cut off: default/web", "finding warn agent", "Would enforcing have been safe? ")
	var report struct{ Episodes []struct{ DurationMs int64 } }
	build.Must(t, json.Unmarshal([]byte(doctor(s, "--since", "1d", "--json").Stdout), &report))
	if len(report.Episodes) != 1 || report.Episodes[0].DurationMs < 3000 || !strings.Contains(out.Stdout, "installation ") {
		t.Errorf("%+v in %s", report, out)
	}
}

func lease(i int) string { return fmt.Sprint(`C:\var\lib\cni\networks\flannel.4096\10.42.2.`, i) }

func leakLeases(t *testing.T, s node.Site, count int) {
	for i := 2; i < 2+count; i++ {
		s.Write(lease(i), fmt.Sprintf("%064x\r\neth0", i))
		build.Must(t, os.Chtimes(s.Path(lease(i)), time.Time{}, time.Now().Add(-time.Hour)))
	}
}

package windows

import (
	"strings"
	"testing"
	"time"

	"github.com/hnsgate/hnsgate/test/agent"
	"github.com/hnsgate/hnsgate/test/build"
	"github.com/hnsgate/hnsgate/test/hnssim"
	"github.com/hnsgate/hnsgate/test/node"
)

func TestColdBootWithFlannelsOwnBackend(t *testing.T) {
	s := deploy(t, node.RKE2Flannel)
	fails(t, s.Call("ADD", "web"), 999, "open /run/flannel/subnet.env")
	succeeds(t, s.Call("DEL", "web"))

	s.Wrap(long)
	add := s.Add("web")
	s.AwaitCheck("web", "subnet-file")
	s.Put("flanneld", `C:\flanneld.exe`)
	flanneld := s.Start(agent.Command{Args: []string{`C:\flanneld.exe`, node.IP}})

	// HNS takes the address off the adapter, binds the network, and much later gives the address back.
	build.Eventually(t, "flanneld makes the network", func() bool { return len(s.HNS.Networks()) == 1 })
	s.SetAdapter("Ethernet")
	s.HNS.SetManagementIP(s.HNS.Networks()[0].ID, node.IP)
	build.Eventually(t, "flanneld waits for the adapter", func() bool { return strings.Contains(flanneld.Peek().Stderr, "Waiting to get net interface") })
	time.Sleep(time.Second)
	noPods(t, s)
	s.SetAdapter("vEthernet", node.IP+"/24")

	exits(t, flanneld.Wait(), 0)
	getsAddress(t, <-add)
	if pods := s.Pods(); len(pods) != 1 || pods[0].Network.ManagementIP != node.IP {
		t.Errorf("attachments: %+v", pods)
	}
	contains(t, s.Read(node.LogFile), `"msg":"ready"`, `"pod":"default/web"`)
}

func TestFlanneldGivesUp(t *testing.T) {
	s := deploy(t, node.RKE2Flannel)
	s.AddNetwork(node.IP)
	s.SetAdapter("Ethernet")
	s.Wrap(`"timeout": "3s"`)
	flanneld := s.StartAgent()
	timesOut(t, s.Call("ADD", "web"), 3*time.Second,
		`subnet-file: C:\run\flannel\subnet.env does not exist`, "has management IP 192.0.2.10", "no adapter has it", "given up")
	flanneld.Kill()
	timesOut(t, s.Call("ADD", "web"), 3*time.Second, "no adapter has it, and flanneld is not running")

	// A DEL that looked at HNS would now hang.
	s.Wrap(long)
	defer s.HNS.Hang(nil)()
	succeeds(t, s.Call("DEL", "web"))
	noPods(t, s)
}

func TestCalicoMakesItsNetworksAgain(t *testing.T) {
	s := deploy(t, node.RKE2Calico)
	s.SetAdapter("nat", "172.20.0.1/20")
	s.HNS.AddNetwork(hnssim.Network{Name: "nat", Type: "NAT", Subnet: "172.20.0.0/20"})
	old := s.BringUp()
	s.Wrap(long)
	getsAddress(t, s.Call("ADD", "before"))

	s.HNS.DeleteNetworks(func(n hnssim.Network) bool { return n.Type != "NAT" })
	s.HNS.AddEndpoint(old, "Calico_ep") // an orphan
	s.SetAdapter("Ethernet", "fe80::1/64")
	add := s.Add("web")
	s.AwaitCheck("web", "network")

	s.HNS.AddNetwork(hnssim.Network{Name: "External", Type: "Overlay", Subnet: "192.168.255.0/30", ManagementIP: node.IP})
	id := s.HNS.AddNetwork(hnssim.Network{Name: "Calico", Type: "Overlay", Subnet: node.Subnet})
	s.AwaitCheck("web", "management-ip")
	s.HNS.SetManagementIP(id, node.IP)
	s.AwaitCheck("web", "interface")
	s.SetAdapter("vEthernet", node.IP+"/24")
	s.AwaitCheck("web", "endpoint")
	if calls := s.Recorder("calico").Calls("ADD"); len(calls) != 1 {
		t.Fatalf("calico ran too early: %+v", calls)
	}
	s.HNS.AddEndpoint(id, "Calico_ep")
	getsAddress(t, <-add)
	if pods := s.Pods(); len(pods) != 2 || pods[1].Network.ID != id {
		t.Errorf("attachments: %+v", pods)
	}
}

// reset leaves a flannel node with this network and no other fault.
func reset(s node.Site, n hnssim.Network) {
	s.HNS.DeleteNetworks(hnssim.All)
	s.HNS.AddNetwork(n)
	s.SetAdapter("Ethernet", node.IP+"/24")
	s.WriteFile()
}

var healthy = hnssim.Network{Name: "flannel.4096", Type: "Overlay", Subnet: node.Subnet, ManagementIP: node.IP}

func with(change func(*hnssim.Network)) hnssim.Network {
	n := healthy
	change(&n)
	return n
}

func TestStatesThatTheRealPluginsAcceptAreHeld(t *testing.T) {
	s := deploy(t, node.RKE2Flannel)
	s.SetAdapter("Backup", "198.51.100.5/24")
	onBackup := with(func(n *hnssim.Network) { n.ManagementIP = "198.51.100.5" })
	for i, tc := range []struct {
		name     string
		network  hnssim.Network
		then     func()
		settings string
		want     string
	}{
		{name: "no management IP", network: with(func(n *hnssim.Network) { n.ManagementIP, n.RemoteRoutes = "", 3 }), want: "management-ip: HNS network flannel.4096 has no management IP"},
		{name: "the address is away", network: healthy, then: func() { s.SetAdapter("Ethernet") }, want: "interface: HNS network flannel.4096 has management IP 192.0.2.10 but no adapter"},
		{name: "another subnet", network: with(func(n *hnssim.Network) { n.Subnet = "10.42.7.0/24" }), want: "subnet: HNS network flannel.4096 has subnet 10.42.7.0/24, not 10.42.2.0/24"},
		{name: "half a subnet.env", network: healthy, then: func() { s.Write(node.SubnetFile, strings.TrimSuffix(node.SubnetEnv, "ue\n")) }, want: `subnet-file: C:\run\flannel\subnet.env: line 4: FLANNEL_IPMASQ`},
		{name: "the wrong adapter by the node IP", network: onBackup, want: "node-ip: HNS network flannel.4096 is bound to Backup (198.51.100.5); the node IP is 192.0.2.10 but it is on Ethernet"},
		{name: "the wrong adapter by name", network: onBackup, settings: `, "interface": "Ether*"`, want: "interface: HNS network flannel.4096 is bound to Backup"},
		{name: "the adapter is down", network: healthy, then: func() { s.Disable("Ethernet") }, want: "its adapter Ethernet is down"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			reset(s, tc.network)
			if tc.then != nil {
				tc.then()
			}
			s.Unwrap()
			getsAddress(t, s.Call("ADD", "unwrapped"))
			succeeds(t, s.Call("DEL", "unwrapped"))

			s.Wrap(`"timeout": 1` + tc.settings)
			timesOut(t, s.Call("ADD", "wrapped"), time.Second, tc.want)
			if len(s.Pods()) != i+1 {
				t.Fatalf("%s: the wrapped pod was attached", tc.want)
			}
		})
	}
}

func TestOddButHealthyNodesPass(t *testing.T) {
	s := deploy(t, node.RKE2Flannel)
	s.Wrap("")
	pass := func(pod string) {
		t.Helper()
		getsAddress(t, s.Call("ADD", pod))
	}

	reset(s, with(func(n *hnssim.Network) { n.RemoteRoutes = 5000 }))
	pass("many-routes")

	reset(s, with(func(n *hnssim.Network) { n.ManagementIP = "198.51.100.5" }))
	s.SetAdapter("Ethernet")
	s.SetAdapter("Ethernet", "198.51.100.5/24", node.IP+"/24")
	pass("second-address")

	s.SetAdapter("Ethernet", "198.51.100.5/24")
	s.Activate(strings.Replace(s.Config(), node.IP, "", 1))
	pass("empty-provider-address")

	reset(s, healthy)
	s.SetAdapter("Ethernet")
	s.SetAdapter("以太网", node.IP+"/24")
	s.Wrap(`"interface": "以太网"`)
	pass("localized")

	if log := s.Read(node.LogFile); log != "" {
		t.Errorf("a ready node wrote to the log: %s", log)
	}
}

func TestAReadyNodeCostsOneCallForTheLookAndOneToConfirm(t *testing.T) {
	s := deploy(t, node.RKE2Flannel)
	s.BringUp()
	s.Wrap("")
	getsAddress(t, s.Call("ADD", "web"))
	succeeds(t, s.Call("CHECK", "web"))
	succeeds(t, s.Call("DEL", "web"))
	var ops []string
	for _, c := range ownCalls(s) {
		ops = append(ops, c.Op+" "+c.ID)
	}
	if got := strings.Join(ops, " "); got != "GET /networks/ GET /networks/ GET /networks/" || len(s.List(`C:\var\log`)) > 0 || len(s.List(node.StateDir)) > 0 {
		t.Errorf("ADD and CHECK called: %s; in C:\\var\\log: %v", got, s.List(`C:\var\log`))
	}
}

func TestAnOddlySavedSubnetFile(t *testing.T) {
	s := deploy(t, node.RKE2Flannel)
	s.BringUp()
	odd := asUTF16(strings.ReplaceAll(node.SubnetEnv, "true", `"True"`))
	s.Write(node.SubnetFile, odd)
	fails(t, s.Call("ADD", "unwrapped"), 999, "is missing")

	s.Wrap("")
	getsAddress(t, s.Call("ADD", "web"))
	contains(t, string(s.HNS.Endpoints()[0].Settings), "OutBoundNAT")
	if s.Read(node.SubnetFile) != odd {
		t.Error("the original has changed")
	}

	s.Wrap(`"gateOnly": true, "timeout": 0`)
	fails(t, s.Call("ADD", "gated"), 11, "not ready: subnet-file: flannel would reject", "UTF-16")
}

func TestEveryDeployment(t *testing.T) {
	t.Parallel()
	for _, d := range node.Deployments {
		t.Run(d.Example, func(t *testing.T) {
			s := deploy(t, d)
			// OpenShift has this one too, and must not be content with it.
			s.HNS.AddNetwork(hnssim.Network{Name: "Base" + d.Network, Type: "Overlay", Subnet: node.Subnet, ManagementIP: node.IP})
			s.Wrap("")
			add := s.Add("web")
			if d.File == node.SubnetFile {
				s.AwaitCheck("web", "subnet-file")
			} else if d.File != "" {
				s.AwaitCheck("web", "nodename")
			}
			s.WriteFile()
			if d.Network != "" {
				s.AwaitCheck("web", "network")
				id := s.AddNetwork("")
				s.AwaitCheck("web", "management-ip")
				noPods(t, s)
				s.HNS.SetManagementIP(id, node.IP)
			}
			getsAddress(t, <-add)
			endpoints := len(s.HNS.Endpoints())
			succeeds(t, s.Call("DEL", "web"))
			if d.Network == "" && len(ownCalls(s)) > 0 || len(s.HNS.Endpoints()) != endpoints-1 {
				t.Errorf("after DEL: endpoints %+v, %d calls", s.HNS.Endpoints(), len(s.HNS.Calls()))
			}
		})
	}
}

func TestHostGatewayWaitsForItsBridgeEndpoint(t *testing.T) {
	s := deploy(t, node.HostGW)
	s.WriteFile()
	id := s.HNS.AddNetwork(hnssim.Network{Name: "cbr0", Type: "L2Bridge", Subnet: node.Subnet, ManagementIP: node.IP})
	s.Wrap(long)
	add := s.Add("web")
	s.AwaitCheck("web", "endpoint")
	s.HNS.AddEndpoint(id, "cbr0_ep")
	getsAddress(t, <-add)
}

// Which API shows what has never been confirmed on a real node.
func TestWhatOnlyOneAPIShowsHoldsNoPod(t *testing.T) {
	s := deploy(t, node.RKE2Calico)
	s.WriteFile()
	s.Wrap(`"timeout": 2, "gateOnly": true`)
	for _, only := range []string{"v1", "v2"} {
		s.HNS.DeleteNetworks(hnssim.All)
		id := s.HNS.AddNetwork(with(func(n *hnssim.Network) { n.Name, n.V1Only, n.V2Only = "Calico", only == "v1", only == "v2" }))
		s.HNS.PutEndpoint(hnssim.Endpoint{Name: "Calico_ep", NetworkID: id, OnlyIn: only})
		succeeds(t, s.Call("ADD", only))
	}
	s.HNS.SetFault(answering("GET", hnssim.Answer{Text: `{"Success":false,"Error":"Fehler"}`}))
	succeeds(t, s.Call("ADD", "v1-is-broken"))
}

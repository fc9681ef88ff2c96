package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/hnsgate/hnsgate/test/agent"
	"github.com/hnsgate/hnsgate/test/build"
	"github.com/hnsgate/hnsgate/test/hnssim"
	"github.com/hnsgate/hnsgate/test/node"
	"github.com/hnsgate/hnsgate/test/recorder"
)

const patient = `"timeout": 200`

func added(t build.T, r agent.Result) agent.Result {
	if r.IP == "" {
		t.Fatalf("a measured ADD failed: %s", r.Err)
	}
	return r
}

// reset leaves a flannel node with no pod, and returns its new network's ID.
func reset(s node.Site, managementIP string) string {
	s.Remove(`C:\var\lib\cni`)
	s.Remove(node.LogFile)
	s.HNS.DeleteNetworks(hnssim.All)
	s.WriteFile()
	return s.AddNetwork(managementIP)
}

func readyWindows(t build.T) {
	s := node.Deploy(t, node.RKE2Flannel)
	after := func(configure func()) func(float64) time.Duration {
		return func(float64) time.Duration {
			configure()
			reset(s, node.IP)
			return added(t, s.Call("ADD", "web")).Took()
		}
	}
	s.Put("poller", s.Exe("poller"))
	bare := func() { s.Activate(strings.Replace(s.Config(), "flannel-win", "poller", 1)) }
	ms := interleave(101, after(s.Unwrap), after(func() { s.Wrap("") }), after(bare))
	report("ADD on a ready node, simulated Windows", "x", ms[1]/ms[0], 1.45,
		"%.0f ms, and %.0f ms unwrapped; a bare program that reads HNS and the adapters is %.2fx", ms[1], ms[0], ms[2]/ms[0])
}

func hnsLatency(t build.T) {
	s := node.Deploy(t, node.Operator)
	s.Wrap("")
	s.Put("poller", s.Exe("poller"))
	calico := s.Recorder("calico")
	build.Must(t, calico.SetScript(recorder.Script{}))
	const config = `{"name": "Calico", "cniVersion": "1.0.0", "mode": "vxlan", "nodename_file_optional": true}`
	through := func(adapterLast bool, program string, args ...string) func(float64) time.Duration {
		return func(progress float64) time.Duration {
			s.HNS.DeleteNetworks(hnssim.All)
			id := s.AddNetwork("")
			finish := func() { s.HNS.SetManagementIP(id, node.IP) }
			if adapterLast {
				finish()
				s.SetAdapter("Ethernet")
				finish = func() { s.SetAdapter("Ethernet", node.IP+"/24") }
			}
			call := agent.PluginCall(s.Exe(program), s.Bin, "ADD", config)
			call.Args = append(call.Args, args...)
			p := s.Start(call)
			phase(progress, time.Second/2)
			ready := time.Now()
			finish()
			succeeded(t, p.Wait())
			calls := calico.Calls()
			return calls[len(calls)-1].Started.Sub(ready)
		}
	}
	for i, what := range []string{"HNS", "Adapter"} {
		ms := interleave(61, through(i == 1, "poller", "hns", "Calico", s.Exe("calico")), through(i == 1, "hnsgate-calico"))
		report(what+" ready, to the real plugin started", "x", ms[1]/ms[0], 0.25, "%.0f ms, and %.0f ms with a 500 ms poll", ms[1], ms[0])
	}
}

func crowd(t build.T) {
	s := node.Deploy(t, node.RKE2Flannel)
	rate := func() float64 {
		const span = 6 * time.Second
		return float64(len(s.HNS.CallsDuring(span))) / span.Seconds()
	}
	var one, hundred float64
	const rounds = 3
	ms := interleave(rounds, func(float64) time.Duration {
		reset(s, node.IP)
		s.Unwrap()
		began, adds := time.Now(), []<-chan agent.Result{}
		for i := range 100 {
			adds = append(adds, s.Add(fmt.Sprint("pod", i)))
		}
		return lastDone(t, began, adds)
	}, func(float64) time.Duration {
		id := reset(s, "")
		s.Wrap(patient)
		adds := s.Crowd("first", 1)
		one += rate() / rounds
		adds = append(adds, s.Crowd("pod", 99)...)
		hundred += rate() / rounds
		ready := time.Now()
		s.HNS.SetManagementIP(id, node.IP)
		return lastDone(t, ready, adds)
	})
	report("HNS calls a second, 100 pods waiting", "x", hundred/one, 3, "%.1f, and %.1f for one pod", hundred, one)
	report("The last of 100 waiting pods done", "x", ms[1]/ms[0], 1.5, "%.1f s, and %.1f s for 100 unwrapped", ms[1]/1000, ms[0]/1000)
}

// routes counts ten times the routes as linear if they cost up to twelve times as much.
func routes(t build.T) {
	s := node.Deploy(t, node.RKE2Flannel)
	s.Wrap("")
	s.WriteFile()
	with := func(routes int) func(float64) time.Duration {
		const name = "pods"
		call := agent.PluginCall(s.Exe("flannel-win"), s.Bin, "ADD", `{"name": "`+name+`", "cniVersion": "1.0.0", "readiness": {"gateOnly": true}}`)
		return func(float64) time.Duration {
			s.HNS.DeleteNetworks(hnssim.All) // one query lists all networks
			s.HNS.AddNetwork(hnssim.Network{Name: name, Type: "Overlay", Subnet: node.Subnet, ManagementIP: node.IP, RemoteRoutes: routes})
			return succeeded(t, s.Start(call).Wait()).Took()
		}
	}
	ms := interleave(151, with(0), with(500), with(5000))
	report("Time added to a look by 5,000 remote routes", "x", (ms[2]-ms[0])/(ms[1]-ms[0]), 12, "%.1f ms, and %.1f ms by 500; linear is 10x", ms[2]-ms[0], ms[1]-ms[0])
}

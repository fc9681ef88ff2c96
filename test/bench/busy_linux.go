package main

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hnsgate/hnsgate/test/agent"
	"github.com/hnsgate/hnsgate/test/build"
	"github.com/hnsgate/hnsgate/test/hnssim"
	"github.com/hnsgate/hnsgate/test/node"
)

func install(t build.T, s node.Site) {
	s.Put(s.Wrapper(), `C:\tool.exe`)
	succeeded(t, s.Run(`C:\tool.exe`, "install"))
	s.Use(s.Dirs)
}

func isOwn(c hnssim.Call) bool {
	return strings.Contains(c.Program, "-win.") || strings.Contains(c.Program, "hnsgate") || c.Program == "tool.exe"
}

func calls(t build.T) {
	for _, d := range []node.Deployment{node.RKE2Flannel, node.RKE2Calico, node.HostGW} {
		s := node.Deploy(t, d)
		s.BringUp()
		install(t, s)
		before := len(s.HNS.Calls())
		added(t, s.Call("ADD", "web"))
		all := s.HNS.Calls()[before:]
		total := len(all)
		own := len(slices.DeleteFunc(all, func(c hnssim.Call) bool { return !isOwn(c) }))
		report("HNS calls added to a lone pod, "+d.Example, "", float64(own), 4, "beside the real plugins' %d", total-own)
	}
}

// busy runs the real flannel chain on an HNS that answers one call at a time.
func busy(t build.T) {
	s := node.Deploy(t, node.RKE2Flannel)
	burst := func(configure func()) func(float64) time.Duration {
		return func(float64) time.Duration {
			configure()
			reset(s, node.IP)
			began, adds := time.Now(), []<-chan agent.Result{}
			for i := range 15 {
				adds = append(adds, s.Add(fmt.Sprint("pod", i)))
			}
			return lastDone(t, began, adds)
		}
	}
	for _, perCall := range []time.Duration{15 * time.Millisecond, 100 * time.Millisecond} {
		s.HNS.Slow(perCall)
		ms := interleave(3, burst(s.Unwrap), burst(func() { s.Wrap("") }))
		report(fmt.Sprintf("15 pods at once, %s a call", perCall), "x", ms[1]/ms[0], 1.2, "%.1f s, and %.1f s unwrapped", ms[1]/1000, ms[0]/1000)
	}
}

func lastDone(t build.T, since time.Time, adds []<-chan agent.Result) (took time.Duration) {
	for _, add := range adds {
		took = max(took, added(t, <-add).Ended.Sub(since))
	}
	return took
}

// largeNode has this share of 250 pods, 2,500 endpoints and 5,000 peers.
func largeNode(t build.T, divisor int) node.Site {
	s := node.Deploy(t, node.RKE2Flannel)
	s.WriteFile()
	id := s.HNS.AddNetwork(hnssim.Network{Name: s.Network, Type: s.Type, Subnet: node.Subnet, ManagementIP: node.IP, RemoteRoutes: 5000 / divisor})
	s.AddPods(id, 250/divisor, 2500/divisor)
	s.Write(`C:\nodes.json`, node.ClusterJSON(5000/divisor))
	install(t, s)
	return s
}

func doctorScales(t build.T) {
	command := agent.Command{Args: []string{`C:\tool.exe`, "doctor", "--nodes", `C:\nodes.json`, "--node-name", "win-1"}}
	var cases []func(float64) time.Duration
	var mb []float64
	for _, s := range []node.Site{largeNode(t, 10), largeNode(t, 1)} {
		cases = append(cases, func(float64) time.Duration { return succeeded(t, s.Start(command).Wait()).Took() })
		peak := 0.0
		for ended := build.Go(s.Start(command).Wait); len(ended) == 0; {
			for _, pid := range s.Processes("tool.exe") {
				peak = max(peak, memoryMB(pid, "VmHWM"))
			}
		}
		mb = append(mb, peak)
	}
	ms := interleave(11, cases...)
	report("doctor on ten times the pods, endpoints and nodes", "x", ms[1]/ms[0], 10, "%.0f ms, and %.0f ms", ms[1], ms[0])
	report("Its peak memory", "x", mb[1]/mb[0], 10, "%.0f MB, and %.0f MB, with Wine's own", mb[1], mb[0])
}

// idleWatcher counts memory that is the process's own. The rest is files that Wine maps.
func idleWatcher(t build.T) {
	s := largeNode(t, 1)
	s.Start(agent.Command{Args: []string{`C:\tool.exe`, "install", "--watch"}})
	time.Sleep(5 * time.Second)
	const span = time.Minute
	pid := s.Processes("tool.exe")[0]
	samples := build.Go(func() (mb []float64) {
		for began := time.Now(); time.Since(began) < span; time.Sleep(100 * time.Millisecond) {
			mb = append(mb, memoryMB(pid, "RssAnon"))
		}
		return slices.Sorted(slices.Values(mb))
	})
	report("HNS calls a second of an idle watcher", "", float64(len(s.HNS.CallsDuring(span)))/span.Seconds(), 1, "with 250 pods, 2,500 endpoints and 5,000 routes")
	mb := <-samples
	report("Its memory, Wine", " MB", mb[len(mb)/2], 20, "private, the median; %.0f MB at most; %.0f MB resident with Wine's libraries", slices.Max(mb), memoryMB(pid, "VmRSS"))
}

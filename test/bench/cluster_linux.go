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

// The benchmarks here charge HNS's time by the model of package hnssim.

const ownTool = `C:\tool.exe`

// setting is a node with 100 pods, in a cluster of some size.
type setting struct {
	node.Deployment
	node.Cluster
	filter hnssim.LocalFilter
}

func (s setting) String() string {
	name := map[string]string{"flannel.4096": "flannel", "Calico": "Calico", "cbr0": "L2Bridge"}[s.Network]
	name += fmt.Sprint(", ", s.RemoteEndpoints)
	if s.Routes > 0 {
		name += ", routes and balancers"
	}
	return strings.TrimSuffix(name+", filter "+string(s.filter), ", filter ")
}

// settings start, for each deployment, with the one that has no remote endpoint.
func settings() (all []setting) {
	for _, d := range []node.Deployment{node.RKE2Flannel, node.HostGW, node.RKE2Calico} {
		for _, remote := range []int{0, 250, 2500, 25_000} {
			all = append(all, setting{Deployment: d, Cluster: node.Cluster{Pods: 100, RemoteEndpoints: remote}})
		}
	}
	largest := all[len(all)-1]
	largest.Routes, largest.LoadBalancers = 5000, 10_000
	return append(all, largest)
}

func (s setting) deploy(t build.T) node.Site {
	site := node.Deploy(t, s.Deployment)
	site.BringUpIn(s.Cluster)
	site.HNS.SetLocalFilter(s.filter)
	site.StartAgent()
	install(t, site)
	site.HNS.Charge()
	return site
}

func ownCost(calls []hnssim.Call) time.Duration {
	cost, _ := hnssim.Cost(slices.DeleteFunc(calls, func(c hnssim.Call) bool { return !isOwn(c) })...)
	return cost
}

// peakMB returns the most that a process of this command line had resident while run ran, Wine's own included.
func peakMB(s node.Site, commandLine string, run func()) (peak float64) {
	ended := build.Go(func() bool {
		run()
		return true
	})
	for len(ended) == 0 {
		for _, pid := range s.Processes(commandLine) {
			peak = max(peak, memoryMB(pid, "VmHWM"))
		}
	}
	return peak
}

func costOfADD(build.T) {
	var smallCost, smallMB float64
	for _, setting := range settings() {
		t := new(build.Script)
		s := setting.deploy(t)
		before := len(s.HNS.Calls())
		wrapper := strings.Replace(s.Wrapper(), "calico-win", "hnsgate-calico", 1)
		mb := peakMB(s, wrapper, func() { added(t, s.Call("ADD", "web")) })
		ms := ownCost(s.HNS.Calls()[before:]).Seconds() * 1000
		if t.Close(); setting.RemoteEndpoints == 0 {
			smallCost, smallMB = ms, mb
			continue
		}
		report("HNS time added to ADD: "+setting.String(), "x", ms/smallCost, 1.2, "%.1f ms, of 35 at most", ms)
		report("  its peak memory", "x", mb/smallMB, 1.5, "%.0f MB", mb)
	}
}

// costOfWatching runs its nodes side by side, since they are nearly idle. The span has one round of the endpoints' states in it.
func costOfWatching(t build.T) {
	const span = 6 * time.Minute
	all := settings()
	for _, filter := range []hnssim.LocalFilter{hnssim.Ignored, hnssim.Refused} {
		all = append(all, all[len(settings())-2])
		all[len(all)-1].filter = filter
	}
	sites := make([]node.Site, len(all))
	for i, setting := range all {
		sites[i] = setting.deploy(t)
	}
	began, before := make([]time.Time, len(all)), make([]int, len(all))
	for i, s := range sites {
		began[i], before[i] = time.Now(), len(s.HNS.Calls())
		startWatcher(t, s)
	}
	probeMB := make([]float64, len(all))
	for ticks, end := time.Tick(30*time.Second), time.Now().Add(span); time.Now().Before(end); <-ticks {
		for i, s := range sites {
			probeMB[i] = max(probeMB[i], peakMB(s, "--brief", func() { succeeded(t, s.Run(ownTool, "doctor", "--brief")) }))
		}
	}
	var smallWatcher, smallProbe float64
	for i, s := range sites {
		share := 100 * ownCost(s.HNS.Calls()[before[i]:]).Seconds() / time.Since(began[i]).Seconds()
		mb := memoryMB(s.Processes("--watch")[0], "VmHWM")
		if all[i].RemoteEndpoints == 0 {
			smallWatcher, smallProbe = mb, probeMB[i]
			continue
		}
		report("HNS share of watching: "+all[i].String(), "%", share, 3, "with the first look")
		report("  the watcher's peak memory", "x", mb/smallWatcher, 1.5, "%.0f MB", mb)
		report("  the probe's", "x", probeMB[i]/smallProbe, 1.5, "%.0f MB", probeMB[i])
	}
}

func startWatcher(t build.T, s node.Site) node.Process {
	watcher := s.Start(agent.Command{Args: []string{ownTool, "install", "--watch"}})
	build.Eventually(t, "the watcher has looked", func() bool { return strings.Contains(watcher.Peek().Stdout, "the node is ready") })
	return watcher
}

func burstInALargeCluster(build.T) {
	for _, setting := range settings() {
		if setting.RemoteEndpoints < 25_000 || setting.Routes > 0 {
			continue
		}
		t := new(build.Script)
		s, bursts := setting.deploy(t), 0
		burst := func() time.Duration {
			s.Use(s.Dirs)
			began, adds := time.Now(), []<-chan agent.Result{}
			for i := range 15 {
				adds = append(adds, s.Add(fmt.Sprint("burst", bursts, "-", i)))
			}
			bursts++
			return lastDone(t, began, adds)
		}
		ms := interleave(3, func(float64) time.Duration {
			succeeded(t, s.Run(ownTool, "uninstall"))
			return burst()
		}, func(float64) time.Duration {
			defer startWatcher(t, s).Kill()
			defer s.Start(agent.Command{Args: []string{ownTool, "doctor", "--brief"}}).Wait()
			return burst()
		})
		t.Close()
		report("15 pods at once, watched: "+setting.String(), "x", ms[1]/ms[0], 1.1, "%.1f s, and %.1f s unwrapped", ms[1]/1000, ms[0]/1000)
	}
}

func doctorScales(t build.T) {
	var sites []node.Site
	for _, divisor := range []int{10, 1} {
		s := node.Deploy(t, node.RKE2Flannel)
		s.BringUpIn(node.Cluster{Pods: 100, RemoteEndpoints: 25_000 / divisor, Routes: 5000 / divisor, LoadBalancers: 10_000 / divisor})
		s.Write(`C:\nodes.json`, node.ClusterJSON(5000/divisor))
		install(t, s)
		sites = append(sites, s)
	}
	for _, flags := range []string{"--json", `--save C:\node.zip`, `--from C:\node.zip`} {
		command := agent.Command{Args: strings.Fields(ownTool + ` doctor --nodes C:\nodes.json --node-name win-1 ` + flags)}
		var cases []func(float64) time.Duration
		var mb []float64
		for _, s := range sites {
			cases = append(cases, func(float64) time.Duration { return succeeded(t, s.Start(command).Wait()).Took() })
			mb = append(mb, peakMB(s, "tool.exe", func() { s.Start(command).Wait() }))
		}
		ms := interleave(5, cases...)
		report("doctor "+flags+", ten times the cluster", "x", ms[1]/ms[0], 10, "%.0f ms, and %.0f ms", ms[1], ms[0])
		report("  its peak memory", "x", mb[1]/mb[0], 10, "%.0f MB, and %.0f MB", mb[1], mb[0])
	}
}

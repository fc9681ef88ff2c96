package main

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hnsgate/hnsgate/test/agent"
	"github.com/hnsgate/hnsgate/test/build"
	"github.com/hnsgate/hnsgate/test/hnssim"
	"github.com/hnsgate/hnsgate/test/node"
)

// The benchmarks here charge HNS's time by the model of package hnssim.

const (
	ownTool         = `C:\tool.exe`
	remoteEndpoints = 25_000
	maxMB           = 64
	maxMBWithList   = 200 // for a watcher that must list all endpoints to confirm a loss
)

var deployments = []node.Deployment{node.RKE2Flannel, node.HostGW, node.RKE2Calico}

func nameOf(d node.Deployment) string {
	return map[string]string{"flannel.4096": "flannel", "Calico": "Calico", "cbr0": "L2Bridge"}[d.Network]
}

func install(t build.T, s node.Site) {
	s.Put(s.Wrapper(), ownTool)
	succeeded(t, s.Run(ownTool, "install", "--service=false"))
	s.Use(s.Dirs)
}

func deployIn(t build.T, d node.Deployment, c node.Cluster) node.Site {
	s := node.Deploy(t, d)
	s.BringUpIn(c)
	s.StartAgent()
	install(t, s)
	s.HNS.Charge()
	return s
}

func isOwn(c hnssim.Call) bool {
	return strings.Contains(c.Program, "-win.") || strings.Contains(c.Program, "hnsgate") || c.Program == "tool.exe"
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
	for _, d := range deployments {
		var ms, mb [2]float64
		for i, remote := range []int{0, remoteEndpoints} {
			t := new(build.Script)
			s := deployIn(t, d, node.Cluster{Pods: 100, RemoteEndpoints: remote})
			before := len(s.HNS.Calls())
			wrapper := strings.Replace(s.Wrapper(), "calico-win", "hnsgate-calico", 1)
			mb[i] = peakMB(s, wrapper, func() { added(t, s.Call("ADD", "web")) })
			ms[i] = ownCost(s.HNS.Calls()[before:]).Seconds() * 1000
			t.Close()
		}
		report("HNS time of one ADD: "+nameOf(d), "x", ms[1]/ms[0], 1.2, "%.1f ms, and %.1f ms with no remote endpoint", ms[1], ms[0])
		report("  its peak memory", " MB", mb[1], maxMB, "")
	}
}

// watched is a case of the watcher's benchmark.
type watched struct {
	name string
	node.Deployment
	pods int
	// The endpoints whose names start with lost are deleted, after the watcher's first look or before it.
	lost         string
	isLostBefore bool
	repairs      bool
	maxShare     float64
}

// costOfWatching runs its nodes side by side, since they are nearly idle.
func costOfWatching(t build.T) {
	const span = 5 * time.Minute
	cases := []watched{
		{name: "flannel", Deployment: node.RKE2Flannel, pods: 100, maxShare: 3},
		{name: "Calico", Deployment: node.RKE2Calico, pods: 100, maxShare: 3},
		{name: "one pod cut off", Deployment: node.RKE2Calico, pods: 100, lost: "sandbox7_", maxShare: 3},
		{name: "one pod cut off before it starts", Deployment: node.RKE2Calico, pods: 100, lost: "sandbox7_", isLostBefore: true, maxShare: 3},
		{name: "100 pods being repaired", Deployment: node.RKE2Calico, pods: 100, lost: "sandbox", repairs: true, maxShare: 10},
		{name: "300 pods being repaired", Deployment: node.RKE2Calico, pods: 300, lost: "sandbox", repairs: true, maxShare: 10},
		{name: "300 pods cut off before it starts", Deployment: node.RKE2Calico, pods: 300, lost: "sandbox", isLostBefore: true, repairs: true, maxShare: 10},
	}
	var sites []node.Site
	for _, c := range cases {
		sites = append(sites, c.deploy(t))
	}
	reports := make([]func(), len(cases))
	var running sync.WaitGroup
	for i, c := range cases {
		running.Go(func() { reports[i] = c.measure(t, sites[i], span) })
		time.Sleep(4 * time.Second) // so that their probes do not all start at once
	}
	running.Wait()
	for _, report := range reports {
		report()
	}
}

func (c watched) deploy(t build.T) node.Site {
	s := deployIn(t, c.Deployment, node.Cluster{Pods: c.pods, RemoteEndpoints: remoteEndpoints, Routes: 1})
	if !c.repairs {
		return s
	}
	runtime := s.ServeCRI(func(sandbox string) error { // kubelet's new sandbox comes 8 s after the stop
		s.Remove(s.RecordPath(sandbox))
		pod := strings.Replace(sandbox, "sandbox", "pod", 1)
		time.AfterFunc(8*time.Second, func() { s.AddPod(s.HNS.Networks()[0].ID, pod, "new-"+sandbox, "10.42.2.2") })
		return nil
	})
	for i := range c.pods {
		runtime.Run(fmt.Sprint("sandbox", i), nil, nil)
	}
	return s
}

// measure returns a function that prints the results.
func (c watched) measure(t build.T, s node.Site, span time.Duration) func() {
	began, before := time.Now(), len(s.HNS.Calls())
	command := agent.Command{Args: []string{ownTool, "install", "--watch"}, Env: node.CRIEnv}
	if c.repairs {
		command.Args = append(command.Args, "--repair")
	}
	if c.isLostBefore {
		s.HNS.DeleteEndpoints(c.lost)
	}
	watcher := s.Start(command)
	await := func(text string) {
		build.Eventually(t, "the watcher says "+text, func() bool {
			time.Sleep(250 * time.Millisecond)
			return strings.Contains(watcher.Peek().Stdout, text)
		})
	}
	await("the node is ready")
	var namedAfter time.Duration
	if c.lost != "" && !c.isLostBefore { // just after a scan, which is the worst moment
		lostAt := time.Now()
		s.HNS.DeleteEndpoints(c.lost)
		await("a pod is cut off")
		namedAfter = time.Since(lostAt)
	}
	var probeMB float64
	for ticks := time.Tick(30 * time.Second); time.Since(began) < span; <-ticks {
		probeMB = max(probeMB, peakMB(s, "--brief", func() { s.Run(ownTool, "doctor", "--brief") }))
	}
	share := 100 * ownCost(s.HNS.Calls()[before:]).Seconds() / time.Since(began).Seconds()
	mb := memoryMB(s.Processes("--watch")[0], "VmHWM")
	repaired := strings.Count(watcher.Kill().Stdout, "Z repaired ")
	time.Sleep(9 * time.Second) // for the last new sandbox
	return func() {
		report("HNS share of watching: "+c.name, "%", share, c.maxShare, "with the first look; %d pods repaired", repaired)
		if namedAfter > 0 {
			report("  until a cut-off pod is named", " s", namedAfter.Seconds(), 60, "")
		}
		target := float64(maxMB)
		if c.lost != "" {
			target = maxMBWithList
		}
		report("  the watcher's peak memory", " MB", mb, target, "")
		report("  the probe's", " MB", probeMB, maxMB, "")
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

package main

import (
	"fmt"
	"time"

	"github.com/hnsgate/hnsgate/test/agent"
	"github.com/hnsgate/hnsgate/test/build"
	"github.com/hnsgate/hnsgate/test/hnssim"
	"github.com/hnsgate/hnsgate/test/node"
	"github.com/hnsgate/hnsgate/test/recorder"
)

const longTimeout = `"timeout": 200`

func added(t build.T, r agent.Result) agent.Result {
	if r.IP == "" {
		t.Fatalf("a measured ADD failed: %s", r.Err)
	}
	return r
}

// reset leaves a node with no pod, and returns its new network's ID.
func reset(s node.Site, managementIP string) string {
	s.Remove(`C:\var\lib\cni`)
	s.Remove(node.LogFile)
	s.HNS.DeleteNetworks(hnssim.All)
	s.WriteFile()
	return s.AddNetwork(managementIP)
}

func lastDone(t build.T, since time.Time, adds []<-chan agent.Result) (took time.Duration) {
	for _, add := range adds {
		took = max(took, added(t, <-add).Ended.Sub(since))
	}
	return took
}

// addAtOnce returns how long so many pods take to start.
func addAtOnce(t build.T, s node.Site, pods int) time.Duration {
	began, adds := time.Now(), []<-chan agent.Result{}
	for i := range pods {
		adds = append(adds, s.Add(fmt.Sprint("pod", i)))
	}
	return lastDone(t, began, adds)
}

// burst runs the installed config on an HNS that answers one call at a time.
func burst(build.T) {
	for _, d := range deployments {
		t := new(build.Script)
		s := node.Deploy(t, d)
		s.Put(s.Wrapper(), ownTool)
		after := func(command ...string) func(float64) time.Duration {
			return func(float64) time.Duration {
				reset(s, node.IP)
				succeeded(t, s.Run(append([]string{ownTool}, command...)...))
				s.Use(s.Dirs)
				return addAtOnce(t, s, 15)
			}
		}
		for _, perCall := range []time.Duration{15 * time.Millisecond, 100 * time.Millisecond} {
			s.HNS.Slow(perCall)
			ms := interleave(3, after("uninstall"), after("install", "--service=false"))
			report(fmt.Sprintf("15 pods at once: %s, %s a call", nameOf(d), perCall), "x", ms[1]/ms[0], 1.3,
				"%.1f s, and %.1f s unwrapped", ms[1]/1000, ms[0]/1000)
		}
		t.Close()
	}
}

func latency(t build.T) {
	s := node.Deploy(t, node.Operator)
	s.Wrap("")
	s.Put("poller", s.Exe("poller"))
	calico := s.Recorder("calico")
	build.Must(t, calico.SetScript(recorder.Script{}))
	const config = `{"name": "Calico", "cniVersion": "1.0.0", "mode": "vxlan", "nodename_file_optional": true}`
	through := func(program string, args ...string) func(float64) time.Duration {
		return func(progress float64) time.Duration {
			s.HNS.DeleteNetworks(hnssim.All)
			id := s.AddNetwork("")
			call := agent.PluginCall(s.Exe(program), s.Bin, "ADD", config)
			call.Args = append(call.Args, args...)
			p := s.Start(call)
			phase(progress, time.Second)
			ready := time.Now()
			s.HNS.SetManagementIP(id, node.IP)
			succeeded(t, p.Wait())
			calls := calico.Calls()
			return calls[len(calls)-1].Started.Sub(ready)
		}
	}
	ms := interleave(31, through("poller", "hns", "Calico", s.Exe("calico")), through("hnsgate-calico"))
	report("From ready to one waiter's real plugin", "x", ms[1]/ms[0], 0.3, "%.0f ms, and %.0f ms with a poll each second", ms[1], ms[0])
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
		return addAtOnce(t, s, 100)
	}, func(float64) time.Duration {
		id := reset(s, "")
		s.Wrap(longTimeout)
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

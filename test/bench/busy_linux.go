package main

import (
	"fmt"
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

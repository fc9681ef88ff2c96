// Command bench measures whole processes beside a baseline in the same run, and
// prints the ratios. Arguments pick benchmarks by name.
package main

import (
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/hnsgate/hnsgate/test/agent"
	"github.com/hnsgate/hnsgate/test/build"
	"github.com/hnsgate/hnsgate/test/isolate"
)

var benchmarks = []struct {
	name string
	run  func(build.T)
}{
	{"cost", costOfADD},
	{"burst", burst},
	{"crowd", crowd},
	{"share", shareOfWaiters},
	{"latency", latency},
	{"watcher", costOfWatching},
	{"doctor", doctorScales},
}

func main() {
	isolate.Enter()
	fmt.Printf(row, "what", "result", "target", "", "from")
	for _, b := range benchmarks {
		if len(os.Args) == 1 || slices.Contains(os.Args[1:], b.name) {
			t := new(build.Script)
			b.run(t)
			t.Close()
		}
	}
}

const row = "%-62s %9s %8s  %-6s %s\n"

func report(what, unit string, value, target float64, from string, args ...any) {
	verdict := "met"
	if value > target || value < 0 || math.IsNaN(value) {
		verdict = "MISSED"
	}
	fmt.Printf(row, what, fmt.Sprintf("%.3g%s", value, unit), fmt.Sprintf("%.3g%s", target, unit), verdict, fmt.Sprintf(from, args...))
}

// interleave runs the cases in turn, each round starting with the next one, and
// returns their medians in milliseconds. A case is given how far the run is, from 0 to 1.
func interleave(rounds int, cases ...func(progress float64) time.Duration) []float64 {
	samples := make([][]time.Duration, len(cases))
	for round := range rounds {
		for k := range cases {
			i := (round + k) % len(cases)
			samples[i] = append(samples[i], cases[i]((float64(round)+0.5)/float64(rounds)))
		}
	}
	medians := make([]float64, len(cases))
	for i := range samples {
		slices.Sort(samples[i])
		medians[i] = float64(samples[i][rounds/2]) / float64(time.Millisecond)
	}
	return medians
}

// phase spreads the moments of an event evenly over a polling interval, after the waiter has settled.
func phase(progress float64, interval time.Duration) {
	time.Sleep(300*time.Millisecond + time.Duration(progress*float64(interval)))
}

func succeeded(t build.T, out agent.Output) agent.Output {
	if out.ExitCode != 0 {
		t.Fatalf("a measured program failed: %s", out)
	}
	return out
}

// memoryMB reads a field of the process's status. It is 0 for one that has ended.
func memoryMB(pid int, field string) (mb float64) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, line, _ := strings.Cut(string(status), field+":")
	_, _ = fmt.Sscan(line, &mb)
	return mb * 1024 / 1e6
}

package node

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hnsgate/hnsgate/internal/eventlog"
	"github.com/hnsgate/hnsgate/test/agent"
	"github.com/hnsgate/hnsgate/test/build"
)

// Log returns the wrapper's log.
func (n *Node) Log() []eventlog.Event {
	n.t.Helper()
	events, err := eventlog.Read(n.Path(LogFile))
	build.Must(n.t, err)
	return events
}

// AwaitCheck returns once the pod's ADD has logged that it waits on this check.
func (n *Node) AwaitCheck(pod, check string) {
	n.t.Helper()
	var last eventlog.Event
	build.Eventually(n.t, pod+" waits on "+check, func() bool {
		for _, e := range slices.Backward(n.Log()) {
			if e.Pod == "default/"+pod {
				last = e
				break
			}
		}
		if last.Msg != "" && last.Msg != eventlog.Waiting {
			n.t.Fatalf("%s should wait on %s, but its log ends with %+v", pod, check, last)
		}
		return string(last.Check) == check
	})
}

// Crowd starts an ADD for each of count pods, and returns once they all wait.
func (n *Node) Crowd(name string, count int) (adds []<-chan agent.Result) {
	n.t.Helper()
	for i := range count {
		adds = append(adds, n.Add(fmt.Sprint(name, i)))
	}
	build.Eventually(n.t, "all pods wait", func() bool {
		time.Sleep(100 * time.Millisecond)
		waiting := map[string]bool{}
		for _, e := range n.Log() {
			if strings.HasPrefix(e.Pod, "default/"+name) {
				waiting[e.Pod] = true
			}
		}
		return len(waiting) == count
	})
	return adds
}

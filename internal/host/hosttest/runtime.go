package hosttest

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hnsgate/hnsgate/internal/ops/containerd"
	"github.com/hnsgate/hnsgate/internal/sys/process"
)

// Sandbox is a pod's sandbox in a [Runtime]. It has one container.
type Sandbox struct {
	containerd.Sandbox
	Grace time.Duration // Its container takes all of this time to stop.
}

// Stop is one call to stop a container or a sandbox.
type Stop struct {
	Command, ID string
	Grace       time.Duration
	At          time.Time
}

// Runtime is crictl and the runtime behind it.
type Runtime struct {
	// TearDown is the DEL of a sandbox that is being stopped.
	TearDown func(id string) error
	// IsEmpty, if set, says whether it shows no sandbox just now.
	IsEmpty func() bool

	mu        sync.Mutex
	sandboxes []Sandbox
	stops     []Stop
}

// Run adds a running sandbox of the pod namespace/name, after change has seen to the rest.
func (r *Runtime) Run(id, pod string, change func(*Sandbox)) {
	s := Sandbox{Sandbox: containerd.Sandbox{ID: id, State: "SANDBOX_READY"}}
	s.Metadata.Namespace, s.Metadata.Name, _ = strings.Cut(pod, "/")
	if change != nil {
		change(&s)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.sandboxes = append(r.sandboxes, s)
}

// Remove removes a sandbox, as when its pod is deleted.
func (r *Runtime) Remove(id string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.sandboxes = slices.DeleteFunc(r.sandboxes, func(s Sandbox) bool { return s.ID == id })
}

// Stops returns the calls so far of "stop" or "stopp".
func (r *Runtime) Stops(command string) []Stop {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(r.stops), func(s Stop) bool { return s.Command != command })
}

// Crictl returns what that program would print, and does what it would do.
func (r *Runtime) Crictl(c process.Command) (process.Output, error) {
	args := c.Args[2:] // The first two are crictl's own timeout.
	stop := Stop{Command: args[0], ID: args[len(args)-1], At: time.Now()}
	switch stop.Command {
	case "pods", "ps":
		return r.list(args)
	case "stop":
		stop.Grace, _ = time.ParseDuration(args[2] + "s")
	}
	r.mu.Lock()
	r.stops = append(r.stops, stop)
	for i := range r.sandboxes {
		if r.sandboxes[i].ID == stop.ID {
			r.sandboxes[i].State = "SANDBOX_NOTREADY"
		}
	}
	r.mu.Unlock()
	time.Sleep(stop.Grace)
	if stop.Command == "stop" {
		return process.Output{}, nil
	}
	if err := r.TearDown(stop.ID); err != nil {
		return process.Output{Stderr: []byte(err.Error()), ExitCode: 1}, nil //nolint:nilerr // the program has run
	}
	return process.Output{}, nil
}

// list prints the sandboxes that fit the flags, and the container of the one that --pod names.
func (r *Runtime) list(args []string) (process.Output, error) {
	flags := map[string]string{}
	for pair := range slices.Chunk(args[1:], 2) {
		flags[pair[0]] = pair[1]
	}
	fits := func(s Sandbox) bool {
		hasName := regexp.MustCompile(flags["--name"]).MatchString(s.Metadata.Name)
		hasID := flags["--id"] == "" || flags["--id"] == s.ID
		hasState := flags["--state"] == "" || s.IsRunning()
		return hasName && hasID && hasState
	}
	list := struct {
		Items      []containerd.Sandbox
		Containers []containerd.Container
	}{Items: []containerd.Sandbox{}}
	isEmpty := r.IsEmpty != nil && r.IsEmpty()
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, s := range r.sandboxes {
		if !isEmpty && fits(s) {
			list.Items = append(list.Items, s.Sandbox)
		}
		if s.ID == flags["--pod"] {
			grace := map[string]string{"io.kubernetes.pod.terminationGracePeriod": fmt.Sprint(s.Grace.Seconds())}
			list.Containers = append(list.Containers, containerd.Container{ID: "in-" + s.ID, Annotations: grace})
		}
	}
	text, err := json.Marshal(list)
	return process.Output{Stdout: text}, err
}

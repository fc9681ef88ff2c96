package replay

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"time"

	"github.com/containernetworking/cni/pkg/skel"

	"github.com/hnsgate/hnsgate/internal/cniplugin"
	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/internal/netconf"
	"github.com/hnsgate/hnsgate/internal/ops/confdir"
	"github.com/hnsgate/hnsgate/internal/sys/process"
	"github.com/hnsgate/hnsgate/test/build"
)

// sandbox is one try to start a pod.
type sandbox struct {
	id       string
	endpoint string
	fileRead string   // by the real plugin
	ran      []string // the real plugins, each with the entry that it got
	stopped  chan struct{}
}

// addSandbox is containerd. It loads the first config, as if it reloaded at once, and runs its plugins.
// before, if set, runs ahead of them.
func (v *virtual) addSandbox(pod string, before func() error) (*sandbox, error) {
	v.guard.Lock()
	s := &sandbox{id: fmt.Sprint("sandbox", len(v.sandboxes), "-", pod), stopped: make(chan struct{})}
	v.sandboxes[s.id] = s
	v.guard.Unlock()

	paths, _ := confdir.List(v.Path("net.d"))
	if len(paths) == 0 {
		return s, errors.New("network is not ready: there is no CNI config")
	}
	file, err := confdir.Load(paths[0])
	time.Sleep(time.Duration(1+pod[len(pod)-1]%10) * 5 * time.Millisecond) // to start a process; the config may change meanwhile
	if err == nil && before != nil {
		err = before()
	}
	for i := 0; err == nil && i < len(file.Entries); i++ {
		name, entry := netconf.Type(file.Entries[i]), file.Passed(i).Bytes()
		_, err = gate.LocatePlugin(name, []string{v.Path("bin")})
		if err != nil {
			break
		} else if name != v.profile.InstallAs {
			err = v.realPlugin(s, name, entry)
			continue
		}
		args := &skel.CmdArgs{ContainerID: s.id, Args: "K8S_POD_NAMESPACE=ns;K8S_POD_NAME=" + pod, Path: v.Path("bin"), StdinData: entry}
		err = cniplugin.Request{Machine: inSandbox{v, s}, Profile: v.profile, Verb: "ADD", Args: args, Stdout: io.Discard}.Serve(v.t.Context())
	}
	if err != nil {
		v.deleteSandbox(s)
		return s, err
	}
	v.cri.Run(s.id, "ns/"+pod, nil)
	v.Write("results/"+s.id, fmt.Sprintf(`{"containerId": %q, "networkName": %q, "cniArgs": [["K8S_POD_NAMESPACE", "ns"], ["K8S_POD_NAME", %q]]}`, s.id, v.network, pod))
	return s, nil
}

// deleteSandbox is the DEL after a failed ADD or a stop, which loads HNS too.
func (v *virtual) deleteSandbox(s *sandbox) {
	_ = v.calls(v.t.Context(), 3)
	if v.hasEndpoint(s.endpoint) {
		_ = v.calls(v.t.Context(), 7)
		v.hns.DeleteEndpoints(s.endpoint)
	}
	v.Remove("results/" + s.id)
}

// Start is crictl.
func (v *virtual) Start(_ context.Context, c process.Command) (func() process.Output, error) {
	out, err := v.cri.Crictl(c)
	return func() process.Output { return out }, err
}

// stopSandbox also notes a stop of one that still had its endpoint.
func (v *virtual) stopSandbox(id string) error {
	v.guard.Lock()
	s := v.sandboxes[id]
	v.guard.Unlock()
	if v.hasEndpoint(s.endpoint) {
		v.t.Errorf("%s was stopped while it had its endpoint", id)
	}
	time.Sleep(time.Second)
	v.deleteSandbox(s)
	close(s.stopped)
	return nil
}

// inSandbox is the node as the wrapper of one ADD sees it.
type inSandbox struct {
	*virtual
	sandbox *sandbox
}

func (m inSandbox) Start(_ context.Context, c process.Command) (func() process.Output, error) {
	return func() process.Output {
		if m.realPlugin(m.sandbox, filepath.Base(c.Path), c.Stdin) != nil {
			return process.Output{ExitCode: 1}
		}
		return process.Output{}
	}, nil
}

// realPlugin models an ADD. The endpoint is made half-way through its time and its calls to HNS.
func (v *virtual) realPlugin(s *sandbox, plugin string, stdin []byte) error {
	var entry map[string]json.RawMessage // to sort its keys
	build.Must(v.t, json.Unmarshal(stdin, &entry))
	got, _ := json.Marshal(entry)
	s.ran = append(s.ran, strings.ReplaceAll(string(got), v.Path(""), ""))
	if plugin != "flannel" && plugin != "calico" {
		return nil
	}

	name := strings.Trim(string(entry["name"]), `"`)
	calls, failed := map[string]int{"flannel": 12, "calico": 20}[plugin], errors.New("the real plugin failed")
	s.fileRead = v.now().file
	if s.fileRead == "" || v.calls(v.t.Context(), 3) != nil {
		return failed
	}
	if plugin == "calico" && v.find(name).ID == "" && v.now().address == usable { // it makes what is missing
		v.createNetwork()
		v.bind()
	}
	network := v.find(name)
	if network.ID == "" || plugin == "calico" && network.ManagementIP == "" {
		return failed
	}
	if plugin == "calico" {
		v.addHostEndpoint()
	}
	time.Sleep(v.pluginTime / 2)
	if v.calls(v.t.Context(), calls/2-3) != nil || v.hns.Deleted(network.ID) {
		return failed
	}
	s.endpoint = s.id + "_" + name
	v.hns.AddEndpoint(network.ID, s.endpoint)
	time.Sleep(v.pluginTime / 2)
	if err := v.calls(v.t.Context(), calls/2); plugin == "flannel" && (err != nil || v.hns.Deleted(network.ID)) {
		return failed
	}
	return nil // Calico's plugin succeeds whatever has happened meanwhile
}

// startPod is kubelet. It returns nil if it was stopped first.
func (v *virtual) startPod(pod string, r *rand.Rand, stop func() bool, before func() error) (s *sandbox) {
	if !v.kubelet(r, stop, func() string {
		var err error
		s, err = v.addSandbox(pod, before)
		if err != nil {
			return err.Error()
		}
		return ""
	}) {
		return nil
	}
	return s
}

// keepRunning starts a pod, and again whenever its sandbox is stopped.
func (v *virtual) keepRunning(ctx context.Context, pod string, r *rand.Rand, before func() error, started func(*sandbox)) {
	for {
		s := v.startPod(pod, r, func() bool { return ctx.Err() != nil }, before)
		if s == nil {
			return
		}
		started(s)
		select {
		case <-s.stopped:
			time.Sleep(8 * time.Second) // until kubelet has noticed
		case <-ctx.Done():
			return
		}
	}
}

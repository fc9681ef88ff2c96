// Package agent acts on a node for a test. It is the container runtime, through
// containerd's own go-cni, and it runs programs. On the simulated Windows node it
// is a process of its own and its methods are called over net/rpc.
package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"sync"
	"time"

	gocni "github.com/containerd/go-cni"
	"github.com/containernetworking/cni/pkg/types"
)

// Agent has the loaded config and the calls and processes under way.
type Agent struct {
	mu        sync.Mutex
	cni       gocni.CNI
	cancel    map[string]context.CancelFunc
	processes []*process
}

// Dirs are the CNI folders.
type Dirs struct{ Conf, Bin string }

// Call is a CNI call. Its Verb may also be RELOAD.
type Call struct {
	Verb, Pod string
	Netns     string // by default a GUID, as on Windows
}

// Result is the outcome of a call.
type Result struct {
	IP, Gateway  string
	Err          string
	Code         uint
	Began, Ended time.Time
}

// Took is how long the call ran.
func (r Result) Took() time.Duration { return r.Ended.Sub(r.Began) }

// Use starts the runtime on a pair of folders, and loads the config as containerd does.
func (a *Agent) Use(dirs Dirs, r *Result) error {
	cni, err := gocni.New(gocni.WithPluginConfDir(dirs.Conf), gocni.WithPluginDir([]string{dirs.Bin}), gocni.WithPluginMaxConfNum(1))
	if err != nil {
		return err
	}
	a.mu.Lock()
	a.cni, a.cancel = cni, map[string]context.CancelFunc{}
	a.mu.Unlock()
	return a.Call(Call{Verb: "RELOAD"}, r)
}

// Call makes a CNI call. Its failure is part of the result.
func (a *Agent) Call(c Call, r *Result) error {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	a.mu.Lock()
	cni := a.cni
	a.cancel[c.Pod] = cancel
	a.mu.Unlock()

	hash := fnv.New32()
	_, _ = hash.Write([]byte(c.Pod))
	namespace := cmp.Or(c.Netns, fmt.Sprintf("%08x-0000-4000-8000-000000000000", hash.Sum32()))
	options := []gocni.NamespaceOpts{
		gocni.WithLabels(map[string]string{"IgnoreUnknown": "1", "K8S_POD_NAMESPACE": "default", "K8S_POD_NAME": c.Pod}),
		gocni.WithCapabilityDNS(gocni.DNS{Servers: []string{"10.43.0.10"}}),
	}

	var err error
	r.Began = time.Now()
	switch c.Verb {
	case "ADD":
		var result *gocni.Result
		result, err = cni.Setup(ctx, c.Pod, namespace, options...)
		if err == nil {
			for _, raw := range result.Raw() {
				for _, ip := range raw.IPs {
					r.IP, r.Gateway = ip.Address.IP.String(), ip.Gateway.String()
				}
			}
		}
	case "DEL":
		err = cni.Remove(ctx, c.Pod, namespace, options...)
	case "CHECK":
		err = cni.Check(ctx, c.Pod, namespace, options...)
	case "STATUS":
		err = cni.Status()
	case "RELOAD":
		err = cni.Load(gocni.WithDefaultConf)
	default:
		return fmt.Errorf("unknown verb %q", c.Verb)
	}
	r.Ended = time.Now()
	if err != nil {
		r.Err = err.Error()
		if cniErr, ok := errors.AsType[*types.Error](err); ok {
			r.Err, r.Code = cniErr.Error(), cniErr.Code
		}
	}
	return nil
}

// Cancel ends the pod's running call, as containerd does when kubelet gives up.
func (a *Agent) Cancel(pod string, _ *bool) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.cancel[pod]()
	return nil
}

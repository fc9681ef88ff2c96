package node

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"

	"google.golang.org/grpc"
	cri "k8s.io/cri-api/pkg/apis/runtime/v1"
)

const criAddress = "127.0.0.1:10010"

// CRIEndpoint is where a node's [CRI] listens.
const CRIEndpoint = "tcp://" + criAddress

// CRIEnv points crictl at it.
var CRIEnv = []string{"CONTAINER_RUNTIME_ENDPOINT=" + CRIEndpoint, "IMAGE_SERVICE_ENDPOINT=" + CRIEndpoint}

// CRI is as much of a runtime's API as repair needs. Each sandbox has one container, with a grace of 7 s.
type CRI struct {
	cri.UnimplementedRuntimeServiceServer

	tearDown  func(sandbox string) error
	mu        sync.Mutex
	sandboxes map[string]*cri.PodSandbox
	stops     []string
}

// ServeCRI gives the site the real crictl, and a runtime for it that calls tearDown to stop a sandbox.
func (s Site) ServeCRI(tearDown func(sandbox string) error) *CRI {
	s.Put("crictl", s.Exe("crictl"))
	c, server := &CRI{tearDown: tearDown, sandboxes: map[string]*cri.PodSandbox{}}, grpc.NewServer()
	cri.RegisterRuntimeServiceServer(server, c)
	cri.RegisterImageServiceServer(server, noImages{})
	var listener net.Listener
	s.ns.Do(func() (err error) {
		listener, err = net.Listen("tcp4", criAddress)
		return err
	})
	go func() { _ = server.Serve(listener) }() // it ends with Stop
	s.t.Cleanup(server.Stop)
	return c
}

// Run adds the running sandbox of a pod. Its ID is the pod's name.
func (c *CRI) Run(pod string, labels, annotations map[string]string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.sandboxes[pod] = &cri.PodSandbox{
		Id: pod, Metadata: &cri.PodSandboxMetadata{Namespace: "default", Name: pod}, Labels: labels, Annotations: annotations,
	}
}

// AddFinishedJobs adds sandboxes that have ended, each with 3 KB of annotations.
func (c *CRI) AddFinishedJobs(count int) {
	for i := range count {
		name := fmt.Sprint("job", i)
		c.Run(name, nil, map[string]string{"note": strings.Repeat("x", 3000)})
		c.mu.Lock()
		c.sandboxes[name].State = cri.PodSandboxState_SANDBOX_NOTREADY
		c.mu.Unlock()
	}
}

// Stops returns the calls that have stopped something, or tried to.
func (c *CRI) Stops() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.stops)
}

// Version is how crictl tests its connection.
func (c *CRI) Version(context.Context, *cri.VersionRequest) (*cri.VersionResponse, error) {
	return &cri.VersionResponse{RuntimeName: "test", RuntimeApiVersion: "v1"}, nil
}

// ListPodSandbox takes the filters for an ID and for a state.
func (c *CRI) ListPodSandbox(_ context.Context, r *cri.ListPodSandboxRequest) (*cri.ListPodSandboxResponse, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	list := new(cri.ListPodSandboxResponse)
	for _, s := range c.sandboxes {
		id, state := r.GetFilter().GetId(), r.GetFilter().GetState()
		if (id == "" || id == s.GetId()) && (state == nil || state.GetState() == s.GetState()) {
			list.Items = append(list.Items, s)
		}
	}
	return list, nil
}

// ListContainers takes only the filter for one sandbox.
func (c *CRI) ListContainers(_ context.Context, r *cri.ListContainersRequest) (*cri.ListContainersResponse, error) {
	sandbox := r.GetFilter().GetPodSandboxId()
	return &cri.ListContainersResponse{Containers: []*cri.Container{{
		Id: "in-" + sandbox, PodSandboxId: sandbox, State: cri.ContainerState_CONTAINER_RUNNING,
		Metadata: &cri.ContainerMetadata{Name: "app"}, Image: &cri.ImageSpec{},
		Annotations: map[string]string{"io.kubernetes.pod.terminationGracePeriod": "7"},
	}}}, nil
}

// StopContainer only takes note.
func (c *CRI) StopContainer(_ context.Context, r *cri.StopContainerRequest) (*cri.StopContainerResponse, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stops = append(c.stops, fmt.Sprintf("%s within %ds", r.GetContainerId(), r.GetTimeout()))
	return new(cri.StopContainerResponse), nil
}

// StopPodSandbox leaves the sandbox not ready even if its network cannot be torn down, as containerd does.
func (c *CRI) StopPodSandbox(_ context.Context, r *cri.StopPodSandboxRequest) (*cri.StopPodSandboxResponse, error) {
	id := r.GetPodSandboxId()
	c.mu.Lock()
	c.stops = append(c.stops, id)
	c.sandboxes[id] = &cri.PodSandbox{Id: id, Metadata: c.sandboxes[id].GetMetadata(), State: cri.PodSandboxState_SANDBOX_NOTREADY}
	c.mu.Unlock()
	return new(cri.StopPodSandboxResponse), c.tearDown(id)
}

// noImages is there because crictl ps tests its connection to that service too.
type noImages struct {
	cri.UnimplementedImageServiceServer
}

func (noImages) ImageFsInfo(context.Context, *cri.ImageFsInfoRequest) (*cri.ImageFsInfoResponse, error) {
	return new(cri.ImageFsInfoResponse), nil
}

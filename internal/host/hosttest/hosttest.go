// Package hosttest is a described node, on which hnsgate runs in virtual time. Only tests import it.
package hosttest

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hnsgate/hnsgate/internal/hns"
	"github.com/hnsgate/hnsgate/internal/hns/cluster"
	"github.com/hnsgate/hnsgate/internal/sys/process"
	"github.com/hnsgate/hnsgate/internal/sys/services"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// What a ready node has.
const (
	IP        = "192.0.2.10"
	Self      = "the wrapper"
	DNS       = "10.43.0.10"
	SubnetEnv = "FLANNEL_NETWORK=10.42.0.0/16\nFLANNEL_SUBNET=10.42.2.1/24\nFLANNEL_MTU=1450\nFLANNEL_IPMASQ=true\n"
	Result    = `{"cniVersion":"1.0.0","ips":[{"address":"10.42.2.2/24"}]}`
)

// Fault is a way in which the node differs from a ready one.
type Fault string

// The faults.
const (
	NoFile      Fault = "no file"
	NoPlugin    Fault = "no plugin"
	Hung        Fault = "hung"
	Down        Fault = "down"
	NoNetwork   Fault = "no network"
	Replaced    Fault = "replaced" // The network has another ID.
	OtherSubnet Fault = "other subnet"
	Unbound     Fault = "unbound"
	NoAddress   Fault = "no address"
	LinkLocal   Fault = "only a link-local address"
	OtherType   Fault = "other type"
	NoEndpoint  Fault = "no endpoint"
	NoDNS       Fault = "no load balancer for DNS"
	NoRegistry  Fault = "no registry"
	Linux       Fault = "linux"

	// These concern what one API says of the pods' endpoints.
	V1Empty Fault = "v1 shows no endpoint"
	V2Empty Fault = "v2 shows no endpoint"
	V1Fails Fault = "v1 fails"
	V2Fails Fault = "v2 fails"
)

// Node is a machine whose HNS has a network of whatever name it is asked for.
// Set its fields only while nothing runs on it.
type Node struct {
	Others     []hnsready.Network // These are in HNS beside the one that is asked for.
	Pods       []hns.Endpoint
	Routes     cluster.Routing
	Registered []services.Service
	Running    []process.Process                             // By default the network agents run.
	Latency    time.Duration                                 // Each query to HNS takes this long.
	Program    func(process.Command) (process.Output, error) // If it is nil, every program prints Result.

	t   testing.TB
	dir string

	mu      sync.Mutex
	faults  map[Fault]bool
	counts  Counts
	asked   string // This is the name of the network that was last asked for.
	locks   map[string]chan struct{}
	started []process.Command
	memory
}

// Counts is how often the node was used.
type Counts struct{ Queries, Lists, Locks int }

// New returns a node that has just booted, with these faults.
func New(t testing.TB, faults ...Fault) *Node {
	n := &Node{t: t, dir: t.TempDir(), faults: map[Fault]bool{}, locks: map[string]chan struct{}{}, asked: "flannel.4096"}
	n.Running = []process.Process{{Name: "flanneld"}, {Name: "calico-node"}, {Name: "kube-proxy"}}
	n.Routes.Routes = []cluster.Route{{Subnet: netip.MustParsePrefix("10.42.0.0/24")}}
	n.Reboot()
	n.Set(NoFile, false)
	n.Set(NoPlugin, false)
	for _, f := range faults {
		n.Set(f, true)
	}
	return n
}

// Set turns a fault on or off.
func (n *Node) Set(f Fault, on bool) {
	n.mu.Lock()
	n.faults[f] = on
	n.mu.Unlock()
	var files []string
	switch f {
	case NoFile:
		files = []string{"subnet.env"}
	case NoPlugin:
		files = []string{"bin/flannel", "bin/calico"}
	}
	for _, file := range files {
		if on {
			n.Remove(file)
		} else {
			n.Write(file, SubnetEnv)
		}
	}
}

// SetRunning changes the processes while something runs on the node.
func (n *Node) SetRunning(processes ...process.Process) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.Running = processes
}

// Has reports whether the fault is on.
func (n *Node) Has(f Fault) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.faults[f]
}

// Path returns where a file of the node is.
func (n *Node) Path(name string) string { return filepath.Join(n.dir, name) }

// Read returns a file's content, or "" if there is none.
func (n *Node) Read(name string) string {
	data, _ := os.ReadFile(n.Path(name)) // A file that cannot be read counts as empty.
	return string(data)
}

// Write writes a file, with the time of the test's clock.
func (n *Node) Write(name, content string) {
	path := n.Path(name)
	err := errors.Join(
		os.MkdirAll(filepath.Dir(path), 0o755),
		os.WriteFile(path, []byte(content), 0o755),
		os.Chtimes(path, time.Now(), time.Now()),
	)
	if err != nil {
		n.t.Error(err)
	}
}

// Remove removes a file or a folder, and gives the folder above it the time of the test's clock.
func (n *Node) Remove(name string) {
	if err := os.RemoveAll(n.Path(name)); err != nil {
		n.t.Error(err)
	}
	_ = os.Chtimes(filepath.Dir(n.Path(name)), time.Now(), time.Now()) // That folder need not exist.
}

// Entry returns a plugin entry that fits the node, for flannel and for Calico,
// with these members in its readiness block. Its log is the file "log".
func (n *Node) Entry(plugin, readiness string) string {
	return fmt.Sprintf(`{"name": "flannel.4096", "cniVersion": "1.0.0", "type": %q, "mode": "vxlan", "subnetFile": %[2]q, "nodename_file": %[2]q,
		"delegate": {"type": "win-overlay", "policies": [{"value": {"type": "ROUTE", "destinationPrefix": "10.43.0.0/16"}}]}, "readiness": {%s}}`,
		plugin, n.Path("subnet.env"), strings.TrimSuffix(fmt.Sprintf(`"logFile": %q, %s`, n.Path("log"), readiness), ", "))
}

// Counts returns how often the node was used.
func (n *Node) Counts() Counts {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.counts
}

// Started returns the programs that have been started.
func (n *Node) Started() []process.Command {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Clone(n.started)
}

// Attach writes libcni's record of a pod in the namespace ns, with the address 10.42.2.2 and a host-side link.
func (n *Node) Attach(pod, sandbox, link string) {
	n.Write("results/n-"+sandbox+"-eth0", fmt.Sprintf(`{"containerId": %q, "ifName": "eth0", "networkName": "n", "netns": "{GUID-OF-%[1]s}",
		"cniArgs": [["K8S_POD_NAMESPACE", "ns"], ["K8S_POD_NAME", %q]],
		"result": {"ip4": {"ip": "10.42.2.2/24"}, "interfaces": [{"name": %q}, {"name": "eth0", "sandbox": "x"}]}}`, sandbox, pod, link))
}

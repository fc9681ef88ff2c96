package node

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/hnsgate/hnsgate/test/agent"
	"github.com/hnsgate/hnsgate/test/build"
	"github.com/hnsgate/hnsgate/test/hnssim"
	"github.com/hnsgate/hnsgate/test/local"
	"github.com/hnsgate/hnsgate/test/recorder"
)

// What every deployment here has in common.
const (
	IP         = "192.0.2.10"
	Subnet     = "10.42.2.0/24"
	SubnetFile = `C:\run\flannel\subnet.env`
	SubnetEnv  = local.SubnetEnv
	LogFile    = `C:\var\log\hnsgate\hnsgate.log`
	StateDir   = `C:\var\lib\cni\hnsgate`
)

// Deployment is one way in which Windows nodes are set up.
type Deployment struct {
	Example string // its wrapped config, in examples/
	agent.Dirs
	ConfName      string
	Plugins       []string // the first is the one that is wrapped
	Network, Type string
	File          string // that its agent writes last, if any
}

var (
	rke2       = agent.Dirs{Conf: `C:\var\lib\rancher\rke2\agent\etc\cni`, Bin: `C:\var\lib\rancher\rke2\bin`}
	kubeadm    = agent.Dirs{Conf: `C:\etc\cni\net.d`, Bin: `C:\opt\cni\bin`}
	byHand     = agent.Dirs{Conf: `C:\k\cni\config`, Bin: `C:\k\cni`}
	containerd = agent.Dirs{Conf: `C:\Program Files\containerd\cni\conf`, Bin: `C:\Program Files\containerd\cni\bin`}

	calico = []string{"calico", "calico-ipam"}
	// The recording plugin stands in for these.
	standIns = []string{"calico", "calico-ipam", "sdnoverlay"}
)

// The deployments that tests name.
var (
	RKE2Flannel = Deployment{"rke2-flannel.conflist", rke2, "07-flannel.conflist", []string{"flannel", "win-overlay", "host-local"}, "flannel.4096", "Overlay", SubnetFile}
	RKE2Calico  = Deployment{"rke2-calico.conf", rke2, "10-calico.conf", calico, "Calico", "Overlay", `C:\var\lib\rancher\rke2\agent\calico_node_name`}
	Operator    = Deployment{"calico-operator.conflist", kubeadm, "10-calico.conflist", calico, "Calico", "Overlay", ""}
	K0s         = Deployment{"k0s-calico.conflist", kubeadm, "10-calico.conflist", calico, "Calico", "Overlay", ""}
	HostGW      = Deployment{"flannel-host-gw.conf", containerd, "10-flannel.conf", []string{"flannel", "win-bridge", "host-local"}, "cbr0", "L2Bridge", SubnetFile}
)

// Deployments are all that hnsgate is known to fit.
var Deployments = []Deployment{
	RKE2Flannel, RKE2Calico, Operator, HostGW,
	{"kubeadm-flannel.conf", kubeadm, "10-flannel.conf", []string{"flannel", "sdnoverlay", "host-local"}, "vxlan0", "Overlay", SubnetFile},
	{"calico-vxlan.conf", byHand, "10-calico.conf", calico, "Calico", "Overlay", `C:\CalicoWindows\nodename`},
	{"calico-bgp.conf", byHand, "10-calico.conf", calico, "Calico", "L2Bridge", `C:\CalicoWindows\nodename`},
	{"calico-none.conf", byHand, "10-calico.conf", []string{"calico", "host-local"}, "", "", `C:\CalicoWindows\nodename`},
	K0s,
	{"openshift.conf", byHand, "cni.conf", []string{"win-overlay", "host-local"}, "OVNKubernetesHybridOverlayNetwork", "Overlay", ""},
}

// Wrapper is the binary that fits.
func (d Deployment) Wrapper() string {
	if d.Plugins[0] == "calico" {
		return "calico-win"
	}
	return "flannel-win"
}

// ConfPath is where the distribution keeps its config.
func (d Deployment) ConfPath() string { return d.Conf + `\` + d.ConfName }

// Exe is the path of a plugin.
func (d Deployment) Exe(name string) string { return d.Bin + `\` + name + ".exe" }

// Site is a node with a deployment on it.
type Site struct {
	*Node
	Deployment
}

var wrapperType = regexp.MustCompile(`"type": "(flannel-win|calico-win|hnsgate-calico)",(\n *"readiness": \{.*\},)?`)

// Deploy boots a node that has the real plugins and the distribution's own
// config, no hnsgate, and no pod network yet.
func Deploy(t build.T, d Deployment) Site {
	t.Helper()
	s := Site{Boot(t), d}
	s.SetAdapter("Ethernet", IP+"/24")
	for _, name := range d.Plugins {
		if !slices.Contains(standIns, name) {
			s.Put(name, d.Exe(name))
			continue
		}
		s.Put("recorder", d.Exe(name))
		build.Must(t, s.Recorder(name).SetScript(recorder.Script{Attach: true, Makes: cmp.Or(d.Type, "L2Bridge"), Calico: name == "calico"}))
	}
	if d.Example == K0s.Example { // it keeps containerd's CNI settings in an import
		s.Write(`C:\Program Files\containerd\config.toml`, "version = 2\nimports = ['C:\\run\\k0s\\containerd-cri.toml']\n")
		s.Write(`C:\run\k0s\containerd-cri.toml`, fmt.Sprintf("version = 2\n[plugins.'io.containerd.grpc.v1.cri'.cni]\nconf_dir = '%s'\nbin_dir = '%s'\n", d.Conf, d.Bin))
	}
	s.Unwrap()
	return s
}

// Config returns the example.
func (s Site) Config() string {
	data, err := os.ReadFile(filepath.Join(build.Root(), "examples", s.Example))
	build.Must(s.t, err)
	return string(data)
}

// Unwrapped returns the example as the distribution would write it.
func (s Site) Unwrapped() string {
	return wrapperType.ReplaceAllString(s.Config(), `"type": "`+s.Plugins[0]+`",`)
}

// Unwrap makes the distribution's own config the active one.
func (s Site) Unwrap() { s.Activate(s.Unwrapped()) }

// Wrap copies the wrapper in and makes the example the active config. Settings,
// if given, are the members of its readiness block.
func (s Site) Wrap(settings string) {
	config := s.Config()
	name := wrapperType.FindStringSubmatch(config)[1]
	if !slices.Contains(s.List(s.Bin), name+".exe") {
		s.Put(s.Wrapper(), s.Exe(name))
	}
	if settings != "" {
		config = wrapperType.ReplaceAllLiteralString(config, `"type": "`+name+`", "readiness": {`+settings+`},`)
	}
	s.Activate(config)
}

// Activate writes a config in the distribution's place and has the runtime load it.
func (s Site) Activate(config string) {
	s.t.Helper()
	s.Write(s.ConfPath(), config)
	s.Use(s.Dirs)
}

// Recorder returns the recording plugin that has this name.
func (s Site) Recorder(name string) recorder.Plugin { return recorder.Plugin(s.Path(s.Exe(name))) }

// AddNetwork makes the deployment's network with its host endpoint, and returns its ID.
func (s Site) AddNetwork(managementIP string) string { return s.addNetwork(managementIP, 1) }

func (s Site) addNetwork(managementIP string, routes int) string {
	isCalico := s.Network == "Calico"
	id := s.HNS.AddNetwork(hnssim.Network{
		Name: s.Network, Type: s.Type, Subnet: Subnet, ManagementIP: managementIP, Persistent: isCalico, V1Only: s.Type == "L2Bridge",
		RemoteRoutes: routes,
	})
	if isCalico || s.Type == "L2Bridge" {
		s.HNS.AddEndpoint(id, s.Network+"_ep")
	}
	return id
}

// WriteFile writes the file that the deployment's agent does.
func (s Site) WriteFile() {
	if s.File == SubnetFile {
		s.Write(s.File, SubnetEnv)
	} else if s.File != "" {
		s.Write(s.File, "win-1")
	}
}

// BringUp does all of the agent's start-up at once, and returns the network's ID.
func (s Site) BringUp() (id string) {
	if s.Network != "" {
		id = s.AddNetwork(IP)
	}
	s.WriteFile()
	return id
}

// Pods returns every attachment of a pod so far.
func (s Site) Pods() []hnssim.Attachment {
	return slices.DeleteFunc(s.HNS.Attachments(), func(a hnssim.Attachment) bool { return strings.HasSuffix(a.Endpoint, "_ep") })
}

// StartIdle starts a program at path that does nothing, until the node is turned off.
func (n *Node) StartIdle(path string, args ...string) Process {
	if !slices.Contains(n.List(path[:strings.LastIndex(path, `\`)]), path[strings.LastIndex(path, `\`)+1:]) {
		n.Put("recorder", path)
	}
	return n.Start(agent.Command{Args: append([]string{path, "idle"}, args...)})
}

// StartAgent starts processes with the names of kube-proxy and of the deployment's network agent, and returns the second.
func (s Site) StartAgent() Process {
	s.StartKubeProxy()
	return s.StartNetworkAgent()
}

// RKE2Logs is where RKE2 has its programs log.
const RKE2Logs = `C:\var\lib\rancher\rke2\agent\logs\`

// StartRKE2 starts a process that stands for its agent.
func (n *Node) StartRKE2() Process {
	p := n.StartIdle(`C:\agent\rke2.exe`, "agent")
	time.Sleep(50 * time.Millisecond) // files get their time from a coarse clock, and the next must count as later
	return p
}

// StartKubeProxy starts a process of that name.
func (s Site) StartKubeProxy() Process { return s.StartIdle(`C:\agent\kube-proxy.exe`) }

// StartNetworkAgent starts a process with the name of the deployment's.
func (s Site) StartNetworkAgent() Process {
	if s.Plugins[0] == "calico" {
		return s.StartIdle(`C:\agent\calico-node.exe`, "-felix", "-confd")
	}
	return s.StartIdle(`C:\agent\flanneld.exe`)
}

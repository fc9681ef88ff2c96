package profile

import (
	"slices"
	"strings"

	"github.com/hnsgate/hnsgate/internal/sys/process"
)

// Role is a set of things that a daemon does for the node.
type Role int

// The roles.
const (
	InstallsCNI Role = 1 << iota // it writes the CNI config, and may install the plugins
	BuildsNetwork
	ProgramsServices
)

// Daemon is a program that the pod network depends on, and where its log is.
type Daemon struct {
	Name string
	Role Role
	// Agent and Part say which process it is. Agent is zero for a step of the start-up, which need not be running.
	Agent Agent
	Part  string
	// IfMissing is what the node lacks while it does not run.
	IfMissing string

	RKE2Log        string // its file in RKE2LogDir
	ServiceLog     string // the name of its files in CalicoLogDir, without .log or .err.log
	Pod, Container string // what its HostProcess pod's name starts with, and its container there; "" is any
}

// The folders of the logs. Those that start with a slash are on the runtime's drive.
const (
	RKE2LogDir   = "../agent/logs" // from the bin folder
	CalicoLogDir = "/CalicoWindows/logs"
	PodLogDir    = "/var/log/pods" // it has <namespace>_<pod>_<uid>/<container>/<restarts>.log
)

// SystemNamespaces are the only ones whose pods' logs are read. In any other a tenant could choose the pod's name.
var SystemNamespaces = []string{"kube-system", "kube-flannel", "calico-system"}

const calicoPod = "calico-node-windows"

var (
	flanneldDaemon = Daemon{
		Name: "flanneld", Role: InstallsCNI | BuildsNetwork, Agent: flanneld,
		IfMissing: "this node gets no routes to new nodes", RKE2Log: "flanneld.log", Pod: "kube-flannel",
	}
	calicoInstaller = Daemon{
		Name: "Calico's installer", Role: InstallsCNI | BuildsNetwork, Pod: calicoPod, Container: "install-cni",
	}
	calicoStartUp = Daemon{
		Name: "Calico's start-up", Role: InstallsCNI | BuildsNetwork,
		RKE2Log: "calico-node.log", ServiceLog: "calico-node", Pod: calicoPod, Container: "node",
	}
	felix = Daemon{
		Name: "Felix", Agent: calicoNetwork.Agent, Part: "felix", IfMissing: "policies and routes are not updated",
		RKE2Log: "felix.log", ServiceLog: "calico-felix", Pod: calicoPod, Container: "felix",
	}
	confd = Daemon{
		Name: "confd", Agent: calicoNetwork.Agent, Part: "confd", IfMissing: "BGP peers and routes are not updated",
		RKE2Log: "confd.log", ServiceLog: "calico-confd", Pod: calicoPod, Container: "confd",
	}
	// KubeProxy runs beside every CNI.
	KubeProxy = Daemon{
		Name: "kube-proxy", Role: ProgramsServices, Agent: Agent{Process: "kube-proxy"},
		IfMissing: "Services are not updated on this node", RKE2Log: "kube-proxy.log", Pod: "kube-proxy",
	}
)

// Daemons returns the daemons of a Windows node with these needs.
func (n Needs) Daemons() []Daemon {
	switch {
	case n.Agent.Process == flanneld.Process:
		return []Daemon{flanneldDaemon, KubeProxy}
	case slices.Contains(n.Agent.Parts, confd.Part):
		return []Daemon{calicoInstaller, calicoStartUp, felix, confd, KubeProxy}
	case slices.Contains(n.Agent.Parts, felix.Part):
		return []Daemon{calicoInstaller, calicoStartUp, felix, KubeProxy}
	}
	return []Daemon{KubeProxy}
}

// StaysRunning is false for a step of the start-up.
func (d Daemon) StaysRunning() bool { return d.Agent.Process != "" }

// Among returns the daemon's processes. One whose arguments cannot be read may be any part of its agent.
func (d Daemon) Among(all []process.Process) []process.Process {
	if !d.StaysRunning() {
		return nil
	}
	agent := d.Agent
	agent.Parts = []string{d.Part}
	return slices.DeleteFunc(agent.Among(all), func(p process.Process) bool {
		return d.Part != "" && p.Args != nil && !slices.Contains(p.Args, d.Part)
	})
}

// OwnsPodLogs reports whether a folder in [PodLogDir] is that of the daemon's pod.
func (d Daemon) OwnsPodLogs(folder string) bool {
	namespace, pod, _ := strings.Cut(folder, "_")
	return slices.Contains(SystemNamespaces, namespace) && strings.HasPrefix(pod, d.Pod)
}

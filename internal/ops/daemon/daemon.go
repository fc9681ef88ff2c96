// Package daemon knows the programs that the pod network depends on, and how to read their logs.
package daemon

import (
	"slices"
	"strings"

	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/internal/profile"
	"github.com/hnsgate/hnsgate/internal/sys/process"
	"github.com/hnsgate/hnsgate/internal/sys/services"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// Role is a set of things that a daemon does for the node.
type Role int

// These are the roles.
const (
	// InstallsCNI is for a daemon that writes the CNI config, and may install the plugins.
	InstallsCNI Role = 1 << iota
	// BuildsNetwork is for one that makes the HNS network.
	BuildsNetwork
	// UpdatesNetwork is for one that keeps routes or policies up to date.
	UpdatesNetwork
	// ProgramsServices is for one that makes the load balancers.
	ProgramsServices
)

// Daemon is a program that the pod network depends on, and where its log is.
type Daemon struct {
	Name string
	Role Role
	// Agent and Part say which process it is. Agent is zero for a step of the start-up, which need not be running.
	Agent gate.Agent
	Part  string
	// IfMissing says what the node lacks while it does not run.
	IfMissing string

	// Services are its usual names as a service, in lower case.
	Services []string
	// Logs are patterns for its usual log files. A relative one starts at the bin folder, and any other at the root of
	// the runtime's drive.
	Logs []string
	// Pod is the name of its DaemonSet, without the words that only name a platform.
	Pod string
	// Containers are patterns for the names of its containers in that pod.
	Containers []string
}

// These are the usual folders of the logs.
const (
	rke2Logs   = "../agent/logs/"
	calicoLogs = "/CalicoWindows/logs/"
	// Below podLogs, a file is at <namespace>_<pod>_<uid>/<container>/<restarts>.log.
	podLogs = "/var/log/pods"
)

const calicoPod = "calico-node"

var (
	flanneld = Daemon{
		Name:       "flanneld",
		Role:       InstallsCNI | BuildsNetwork,
		Agent:      profile.Flannel.Usual.Agent,
		IfMissing:  "this node gets no routes to new nodes",
		Services:   []string{"flanneld"},
		Logs:       []string{rke2Logs + "flanneld.log", "/k/flanneld*.log*"},
		Pod:        "kube-flannel",
		Containers: []string{"*"},
	}
	calicoInstaller = Daemon{
		Name:       "Calico's installer",
		Role:       InstallsCNI | BuildsNetwork,
		IfMissing:  "the node gets no CNI config",
		Pod:        calicoPod,
		Containers: []string{"*install-cni*"},
	}
	calicoStartUp = Daemon{
		Name:       "Calico's start-up",
		Role:       InstallsCNI | BuildsNetwork,
		IfMissing:  "the network is not made",
		Services:   []string{"caliconode"},
		Logs:       []string{rke2Logs + "calico-node.log", calicoLogs + "calico-node*.log"},
		Pod:        calicoPod,
		Containers: []string{"node", "calico-node", "*startup*"},
	}
	felix = Daemon{
		Name:       "Felix",
		Role:       UpdatesNetwork,
		Agent:      profile.Calico.Usual.Agent,
		Part:       "felix",
		IfMissing:  "policies and routes are not updated",
		Services:   []string{"calicofelix"},
		Logs:       []string{rke2Logs + "felix.log", calicoLogs + "calico-felix*.log"},
		Pod:        calicoPod,
		Containers: []string{"*felix*"},
	}
	confd = Daemon{
		Name:       "confd",
		Role:       UpdatesNetwork,
		Agent:      profile.Calico.Usual.Agent,
		Part:       "confd",
		IfMissing:  "BGP peers and routes are not updated",
		Services:   []string{"calicoconfd"},
		Logs:       []string{rke2Logs + "confd.log", calicoLogs + "calico-confd*.log"},
		Pod:        calicoPod,
		Containers: []string{"*confd*"},
	}
	// KubeProxy runs beside every CNI.
	KubeProxy = Daemon{
		Name:       "kube-proxy",
		Role:       ProgramsServices,
		Agent:      gate.Agent{Process: "kube-proxy"},
		IfMissing:  "Services are not updated on this node",
		Services:   []string{"kube-proxy", "kubeproxy"},
		Logs:       []string{rke2Logs + "kube-proxy.log", "/var/log/kube-proxy/kube-proxy.log", "/k/kube-proxy*.log*"},
		Pod:        "kube-proxy",
		Containers: []string{"*proxy*"},
	}
)

// Of returns the daemons of a Windows node with these needs.
func Of(n gate.Needs) []Daemon {
	switch {
	case n.Agent.Process == flanneld.Agent.Process:
		return []Daemon{flanneld, KubeProxy}
	case slices.Contains(n.Agent.Parts, confd.Part):
		return []Daemon{calicoInstaller, calicoStartUp, felix, confd, KubeProxy}
	case slices.Contains(n.Agent.Parts, felix.Part):
		return []Daemon{calicoInstaller, calicoStartUp, felix, KubeProxy}
	}
	return []Daemon{KubeProxy}
}

// StaysRunning reports whether the daemon should always be running. A step of the start-up should not.
func (d Daemon) StaysRunning() bool {
	return d.Agent.Process != ""
}

// Is reports whether p is a process of the daemon. One whose arguments cannot be read may be any part of its agent.
func (d Daemon) Is(p process.Process) bool {
	if !d.StaysRunning() {
		return false
	}
	agent := d.Agent
	agent.Parts = []string{d.Part}
	ofAgent := agent.Among([]process.Process{p})
	if len(ofAgent) == 0 {
		return false
	}
	return d.Part == "" || p.Args == nil || slices.Contains(ofAgent[0].Args, d.Part)
}

// Among returns the daemon's processes.
func (d Daemon) Among(all []process.Process) []process.Process {
	var own []process.Process
	for _, p := range all {
		if d.Is(p) {
			own = append(own, p)
		}
	}
	return own
}

// ServicesAmong returns the daemon's services. A service may run a script, so its name counts as well as its program.
func (d Daemon) ServicesAmong(all []services.Service) []services.Service {
	var own []services.Service
	for _, s := range all {
		if slices.Contains(d.Services, strings.ToLower(s.Name)) || d.isRunBy(s) {
			own = append(own, s)
		}
	}
	return own
}

// isRunBy reports whether the service's own program is the daemon.
func (d Daemon) isRunBy(s services.Service) bool {
	path := s.Args[0]
	file := path[strings.LastIndexAny(path, `/\`)+1:]
	program := strings.TrimSuffix(strings.ToLower(file), ".exe")
	if program != d.Agent.Process && program != d.Agent.Shared {
		return false
	}
	return d.Is(process.Process{Name: program, Args: s.Args})
}

// Suspect returns the role of the daemons whose work a verdict finds missing. It is zero if none is to blame.
func Suspect(v hnsready.Verdict) Role {
	if gate.BlamesAgent(v) {
		return BuildsNetwork
	}
	if !v.Failed() || v.Reason == hnsready.Unreadable {
		return 0
	}
	isPluginMissing := v.Check == gate.CheckPlugin && v.Reason == hnsready.Missing
	if v.Check == gate.CheckSource || isPluginMissing {
		return InstallsCNI
	}
	return 0
}

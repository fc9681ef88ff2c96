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

// The roles.
const (
	InstallsCNI Role = 1 << iota // it writes the CNI config, and may install the plugins
	BuildsNetwork
	UpdatesNetwork
	ProgramsServices
)

// Daemon is a program that the pod network depends on, and where its log is.
type Daemon struct {
	Name string
	Role Role
	// Agent and Part say which process it is. Agent is zero for a step of the start-up, which need not be running.
	Agent gate.Agent
	Part  string
	// IfMissing is what the node lacks while it does not run.
	IfMissing string

	Services []string // its usual names as a service, in lower case
	// Logs are patterns for its usual log files. A relative one starts at the bin folder, and any other at the root of
	// the runtime's drive.
	Logs []string
	// Pod is the name of its DaemonSet, less the words that only name a platform. Containers are patterns.
	Pod        string
	Containers []string
}

// The usual folders of the logs.
const (
	rke2Logs   = "../agent/logs/"
	calicoLogs = "/CalicoWindows/logs/"
	podLogs    = "/var/log/pods" // it has <namespace>_<pod>_<uid>/<container>/<restarts>.log
)

const calicoPod = "calico-node"

var (
	flanneld = Daemon{
		Name: "flanneld", Role: InstallsCNI | BuildsNetwork, Agent: profile.Flannel.Usual.Agent,
		IfMissing: "this node gets no routes to new nodes", Services: []string{"flanneld"},
		Logs: []string{rke2Logs + "flanneld.log", "/k/flanneld*.log*"}, Pod: "kube-flannel", Containers: []string{"*"},
	}
	calicoInstaller = Daemon{
		Name: "Calico's installer", Role: InstallsCNI | BuildsNetwork, IfMissing: "the node gets no CNI config",
		Pod: calicoPod, Containers: []string{"*install-cni*"},
	}
	calicoStartUp = Daemon{
		Name: "Calico's start-up", Role: InstallsCNI | BuildsNetwork, IfMissing: "the network is not made",
		Services: []string{"caliconode"}, Logs: []string{rke2Logs + "calico-node.log", calicoLogs + "calico-node*.log"},
		Pod: calicoPod, Containers: []string{"node", "calico-node", "*startup*"},
	}
	felix = Daemon{
		Name: "Felix", Role: UpdatesNetwork, Agent: profile.Calico.Usual.Agent, Part: "felix",
		IfMissing: "policies and routes are not updated", Services: []string{"calicofelix"},
		Logs: []string{rke2Logs + "felix.log", calicoLogs + "calico-felix*.log"},
		Pod:  calicoPod, Containers: []string{"*felix*"},
	}
	confd = Daemon{
		Name: "confd", Role: UpdatesNetwork, Agent: profile.Calico.Usual.Agent, Part: "confd",
		IfMissing: "BGP peers and routes are not updated", Services: []string{"calicoconfd"},
		Logs: []string{rke2Logs + "confd.log", calicoLogs + "calico-confd*.log"},
		Pod:  calicoPod, Containers: []string{"*confd*"},
	}
	// KubeProxy runs beside every CNI.
	KubeProxy = Daemon{
		Name: "kube-proxy", Role: ProgramsServices, Agent: gate.Agent{Process: "kube-proxy"},
		IfMissing: "Services are not updated on this node", Services: []string{"kube-proxy", "kubeproxy"},
		Logs: []string{rke2Logs + "kube-proxy.log", "/var/log/kube-proxy/kube-proxy.log", "/k/kube-proxy*.log*"},
		Pod:  "kube-proxy", Containers: []string{"*proxy*"},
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

// StaysRunning is false for a step of the start-up.
func (d Daemon) StaysRunning() bool { return d.Agent.Process != "" }

// Is reports whether p is a process of the daemon. One whose arguments cannot be read may be any part of its agent.
func (d Daemon) Is(p process.Process) bool {
	agent := d.Agent
	agent.Parts = []string{d.Part}
	own := agent.Among([]process.Process{p})
	return d.StaysRunning() && own != nil && (d.Part == "" || p.Args == nil || slices.Contains(own[0].Args, d.Part))
}

// Among returns the daemon's processes.
func (d Daemon) Among(all []process.Process) []process.Process {
	return slices.DeleteFunc(slices.Clone(all), func(p process.Process) bool { return !d.Is(p) })
}

// Suspect returns the role of the daemons whose work a verdict finds missing. It is zero if none is to blame.
func Suspect(v hnsready.Verdict) Role {
	switch {
	case gate.BlamesAgent(v):
		return BuildsNetwork
	case !v.Failed() || v.Reason == hnsready.Unreadable:
		return 0
	case v.Check == gate.CheckSource, v.Check == gate.CheckPlugin && v.Reason == hnsready.Missing:
		return InstallsCNI
	}
	return 0
}

// ServicesAmong goes by a service's name, since that may run a script, and by its program.
func (d Daemon) ServicesAmong(all []services.Service) []services.Service {
	return slices.DeleteFunc(slices.Clone(all), func(s services.Service) bool {
		program := strings.TrimSuffix(strings.ToLower(s.Args[0][strings.LastIndexAny(s.Args[0], `/\`)+1:]), ".exe")
		isOwnProgram := program == d.Agent.Process || program == d.Agent.Shared
		runsIt := isOwnProgram && d.Is(process.Process{Name: program, Args: s.Args})
		return !runsIt && !slices.Contains(d.Services, strings.ToLower(s.Name))
	})
}

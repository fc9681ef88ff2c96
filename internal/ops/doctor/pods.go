package doctor

import (
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/internal/hns"
	"github.com/hnsgate/hnsgate/internal/ops/doctor/survey"
	"github.com/hnsgate/hnsgate/internal/sys/text"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

const (
	// maxPodsNamed is more than a node runs.
	maxPodsNamed = 250
	// longestDEL is how long a pod may lack its endpoint while a plugin runs, and still only be on its way out.
	longestDEL = 10 * time.Second
	// attachedWithin is ample for a sandbox to start once it has its endpoint.
	attachedWithin = time.Minute
)

// Pod is a pod that a finding names.
type Pod struct {
	Namespace string     `json:"namespace"`
	Name      string     `json:"name"`
	Sandbox   string     `json:"sandbox"`
	Address   netip.Addr `json:"address"`
	Reason    string     `json:"reason"`

	// Read is all that the survey knows of it.
	Read survey.Pod `json:"-"`
}

// PodOf returns a pod as a finding names it, with why as its Reason.
func PodOf(p survey.Pod, why string) Pod {
	return Pod{Namespace: p.Namespace, Name: p.Name, Sandbox: p.Sandbox, Address: p.Address, Reason: why, Read: p}
}

// FullName returns namespace/name, or the sandbox if the runtime gave no name.
func (p Pod) FullName() string {
	if p.Name == "" {
		return "sandbox " + p.Sandbox
	}
	return p.Namespace + "/" + p.Name
}

// String returns the pod's name, its address if that is known, and the reason.
func (p Pod) String() string {
	if !p.Address.IsValid() {
		return p.FullName() + ": " + p.Reason
	}
	return fmt.Sprintf("%s (%s): %s", p.FullName(), p.Address, p.Reason)
}

func listPods(pods []Pod) string {
	names := make([]string, len(pods))
	for i, p := range pods {
		names[i] = p.String()
	}
	return text.ListSome(names, maxPodsNamed, "; ")
}

// WhyCutOff returns why a pod is cut off, or "" if it is not. A list from v1 must lack its endpoint, and v2 must agree.
func WhyCutOff(p survey.Pod) string {
	switch {
	case p.NotRunning:
		// A record can outlive its sandbox.
		return ""
	case p.MissingLink != "":
		return "its link " + p.MissingLink + " is gone"
	case p.V1 != survey.Absent || p.V2 != survey.Absent:
		return ""
	case p.AddressTaken:
		return "its HNS endpoint is gone, and another pod has its address"
	}
	return "its HNS endpoint is gone"
}

// cutOff returns the pods that are cut off and, separately, those that may only be in the middle of their DEL.
func (e input) cutOff() (sure, unsure []Pod) {
	sure = []Pod{} // The JSON has an empty list, and not null.
	for _, p := range e.Pods.List {
		reason := WhyCutOff(p)
		if reason == "" {
			continue
		}
		if p.MayBeDeleting && e.Now.Sub(p.MissingSince) < longestDEL {
			unsure = append(unsure, PodOf(p, reason))
		} else {
			sure = append(sure, PodOf(p, reason))
		}
	}
	// A stop can fail after its DEL has removed the record. kubelet then makes no new sandbox.
	for _, r := range e.Repairs.Unverified {
		isNamed := slices.ContainsFunc(sure, func(p Pod) bool { return p.Sandbox == r.Pod.Sandbox })
		if r.Failure != "" && !isNamed {
			sure = append(sure, PodOf(r.Pod, r.Reason+", and its sandbox could not be stopped"))
		}
	}
	return sure, unsure
}

// working returns the pods that have their endpoint or, on Linux, their links.
func (e input) working() []Pod {
	var pods []Pod
	for _, p := range e.Pods.List {
		if !p.MissingSince.IsZero() {
			continue
		}
		if p.HasEndpoint() || !e.Gate.HasHNS {
			pods = append(pods, PodOf(p, ""))
		}
	}
	return pods
}

func (e input) podsAreKnown() bool {
	return e.Pods.Fault == nil && !slices.ContainsFunc(e.Pods.List, survey.Pod.NeedsList)
}

func cutOff(e input) hnsready.Verdict {
	var unread string
	if records := e.Pods.Unreadable; records != nil {
		unread = "the runtime's records of some pods cannot be read: " + text.ListSome(records, maxNamed, "; ")
	}
	sure, unsure := e.cutOff()
	switch {
	case len(sure) > 0:
		// A pod whose stop has failed may have no record, and so may not be in the list.
		total := max(len(e.Pods.List), len(sure))
		seen := fmt.Sprintf("%d of %d pods: %s", len(sure), total, listPods(sure))
		if unread != "" {
			seen += "; " + unread
		}
		return hnsready.Fail(hnsready.Missing, seen,
			"once the node is ready, delete each such pod, or let install --repair restart them")
	case len(unsure) > 0:
		seen := "a CNI plugin is still running, so these may only be in the middle of their deletion: " + listPods(unsure)
		return gate.Warn(hnsready.Missing, seen, "run doctor again")
	case e.Gate.Network.Networks.Fault != nil:
		return gate.NotChecked
	case e.Pods.Fault != nil:
		return unknown("the pods or their endpoints cannot be read: " + e.Pods.Fault.Text)
	case !e.podsAreKnown():
		return unknown("v2 lacks the endpoint of a pod, and v1 has given no list that would confirm that")
	case unread != "":
		return gate.Warn(hnsready.Unreadable, fmt.Sprintf("%s; none of the other %d is cut off", unread, len(e.Pods.List)),
			"correct that file's permissions, or delete its pod")
	}
	return hnsready.Pass(fmt.Sprintf("no pod is cut off (%d running)", len(e.Pods.List)))
}

func staleEndpoints(e input) hnsready.Verdict {
	var shadowed []Pod
	for _, p := range e.Pods.List {
		if p.Shadowed && WhyCutOff(p) == "" {
			shadowed = append(shadowed, PodOf(p, "a remote endpoint has its address too"))
		}
	}
	if shadowed == nil {
		return nothing
	}
	return gate.Warn(hnsready.Mismatch, listPods(shadowed),
		"that endpoint is left from a pod of another node, and can take this pod's traffic: "+
			"restart kube-proxy, or remove it with Remove-HnsEndpoint")
}

// endpointStates only warns: no real node has confirmed what the states mean.
func endpointStates(e input) hnsready.Verdict {
	var odd []Pod
	for _, p := range e.Pods.List {
		switch {
		case e.hasOddState(p):
			odd = append(odd, PodOf(p, "its HNS endpoint is "+p.Endpoint.OddState()))
		case p.HasEndpoint() && e.lacksNetwork(p.Endpoint.NetworkID):
			odd = append(odd, PodOf(p, "HNS shows its endpoint, but not the network of that"))
		}
	}
	if odd == nil {
		return nothing
	}
	return gate.Warn(hnsready.Mismatch, listPods(odd), "if such a pod has no traffic, delete it; repair leaves it alone")
}

// hasOddState reports whether v1 shows a pod's endpoint in a state that it should not have by now.
func (e input) hasOddState(p survey.Pod) bool {
	if p.V1 != survey.Found || WhyCutOff(p) != "" {
		return false
	}
	isStarting := p.Endpoint.State == hns.Created && e.Now.Sub(p.Written) < attachedWithin
	return p.Endpoint.OddState() != "" && !isStarting
}

// lacksNetwork reports whether HNS has listed its networks, and this one is not among them.
func (e input) lacksNetwork(id string) bool {
	networks := e.Gate.Network.Networks
	if id == "" || !networks.Known() {
		return false
	}
	return !slices.ContainsFunc(networks.Value, func(n hnsready.Network) bool { return n.ID == id })
}

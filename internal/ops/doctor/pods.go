package doctor

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"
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

// Pod is one that a finding names.
type Pod struct {
	Namespace string     `json:"namespace"`
	Name      string     `json:"name"`
	Sandbox   string     `json:"sandbox"`
	Address   netip.Addr `json:"address"`
	Reason    string     `json:"reason"`

	Read survey.Pod `json:"-"`
}

// PodOf names a pod, for a reason.
func PodOf(p survey.Pod, why string) Pod {
	return Pod{p.Namespace, p.Name, p.Sandbox, p.Address, why, p}
}

// FullName is namespace/name, or the sandbox if the runtime gave no name.
func (p Pod) FullName() string {
	if p.Name == "" {
		return "sandbox " + p.Sandbox
	}
	return p.Namespace + "/" + p.Name
}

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
	case p.NotRunning: // a record can outlive its sandbox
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
	sure = []Pod{}
	for _, p := range e.Pods.List {
		switch reason := WhyCutOff(p); {
		case reason == "":
		case p.MayBeDeleting && e.Now.Sub(p.MissingSince) < longestDEL:
			unsure = append(unsure, PodOf(p, reason))
		default:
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

func (e input) working() (pods []Pod) {
	for _, p := range e.Pods.List {
		if (p.HasEndpoint() || !e.Gate.HasHNS) && p.MissingSince.IsZero() {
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
	switch sure, unsure := e.cutOff(); {
	case len(sure) > 0:
		return hnsready.Fail(hnsready.Missing,
			strings.TrimSuffix(fmt.Sprintf("%d of %d pods: %s; %s",
				len(sure), max(len(e.Pods.List), len(sure)), listPods(sure), unread), "; "),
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
		isStarting := p.Endpoint.State == hns.Created && e.Now.Sub(p.Written) < attachedWithin
		if state := p.Endpoint.OddState(); state != "" && p.V1 == survey.Found && !isStarting && WhyCutOff(p) == "" {
			odd = append(odd, PodOf(p, "its HNS endpoint is "+state))
		} else if p.HasEndpoint() && e.lacksNetwork(p.Endpoint.NetworkID) {
			odd = append(odd, PodOf(p, "HNS shows its endpoint, but not the network of that"))
		}
	}
	if odd == nil {
		return nothing
	}
	return gate.Warn(hnsready.Mismatch, listPods(odd), "if such a pod has no traffic, delete it; repair leaves it alone")
}

func (e input) lacksNetwork(id string) bool {
	networks := e.Gate.Network.Networks
	return id != "" && networks.Known() &&
		!slices.ContainsFunc(networks.Value, func(n hnsready.Network) bool { return n.ID == id })
}

const (
	// MaxUnverified is how many pods repair stops before one of them has a network again.
	MaxUnverified = 3
	// verifyTimeout is ample for kubelet to make a new sandbox, which takes it about 8 s.
	verifyTimeout = time.Minute
)

// HasTimedOut reports whether a repaired pod should have had a network again by this uptime.
func HasTimedOut(r survey.Repair, uptime time.Duration) bool {
	return r.Ended > 0 && uptime-r.Ended >= verifyTimeout
}

// whyNoRepair is empty if repair may trust the report. A pod that is stopped on a node that
// is not ready does not come back.
func (e input) whyNoRepair() string {
	for _, check := range []hnsready.Check{CutOff, Repair, hnsready.CheckHNS, hnsready.CheckNetwork} {
		if e.Gate.Needs.Skips(check) {
			return string(check) + " is skipped"
		}
	}
	if e.SkippedFailure != "" {
		return string(e.SkippedFailure) + " is skipped, and would not pass"
	}
	return ""
}

func repairWorks(e input) hnsready.Verdict {
	if why := e.whyNoRepair(); why != "" && e.Repairs.IsOn {
		return gate.Expecting(gate.Warn(Skipped, "repair stops no pod, because "+why,
			"take that name out of --skip, or delete the pods that are cut off"), "repair acts on checks that have run")
	}
	if e.Repairs.Obstacle != "" {
		return gate.Expecting(hnsready.Fail(hnsready.Unreadable, "no pod can be repaired: "+e.Repairs.Obstacle,
			"make crictl work for the watcher, or run install --repair=false"), "the watcher can run crictl")
	}
	var timedOut []Pod
	for _, r := range e.Repairs.Unverified {
		if HasTimedOut(r, e.Clock.Uptime) {
			timedOut = append(timedOut, PodOf(r.Pod, cmp.Or(r.Failure, "no new sandbox has an endpoint")))
		}
	}
	if len(timedOut) < MaxUnverified {
		return nothing
	}
	return hnsready.Fail(hnsready.Missing,
		"repair has halted, because the last pods that it restarted still have no network: "+listPods(timedOut),
		"see those pods' events for why; repair resumes once a new pod gets a network, or those pods are deleted")
}

package profile

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"time"

	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/internal/gate/boot"
	"github.com/hnsgate/hnsgate/internal/netconf"
	"github.com/hnsgate/hnsgate/internal/sys/files"
	"github.com/hnsgate/hnsgate/internal/sys/process"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// Calico wraps calico.
var Calico = Profile{
	Name:      "calico-win",
	InstallAs: "hnsgate-calico", // Calico's operator deletes calico*.exe each time it starts
	Plugins:   []string{"calico"},
	Usual:     calicoNetwork,
	implied:   calicoNeeds,
}

// Calico's start-up makes this network whatever the config is called. One named
// after the config is made by ADD, so waiting for it would never end.
var calicoNetwork = gate.Needs{
	Network: "Calico", Boot: true, RemadeByADD: true, EndpointOn: []hnsready.Type{hnsready.Overlay, hnsready.L2Bridge},
	Placeholder: placeholder, Cleanup: calicoCleanup, Agent: calicoNode,
}

// From Calico 3.33 on there is no calico-node, and Felix is "calico.exe component felix".
var calicoNode = gate.Agent{
	Name: "Calico's node service", Process: "calico-node", Shared: "calico", Parts: []string{"felix"},
}

// placeholder is the network that the scripts of both Calico and flannel make first.
const placeholder = "External"

func calicoNeeds(c netconf.Config) gate.Needs {
	n := calicoNetwork
	switch mode := c.Entry.Text("mode"); {
	case mode == "none":
		n = gate.Needs{Agent: n.Agent}
	case mode == "vxlan":
		n.Type = hnsready.Overlay
	case mode != "" || c.IsComplete():
		n.Type, n.Agent.Parts = hnsready.L2Bridge, []string{"felix", "confd"}
	}
	if string(c.Entry.Get("nodename_file_optional")) != "true" {
		n.NodenameFile = c.Entry.Text("nodename_file")
		if n.NodenameFile == "" && c.IsComplete() {
			n.NodenameFile = "/var/lib/calico/nodename"
		}
	}
	return n
}

// calicoMarker is the registry value that the scripts of Calico, its operator and k0s write after their clean-up.
// It is judged by when it was written: its content is a date in the machine's locale.
const calicoMarker = `SOFTWARE\Tigera\Calico\LastBootTime`

// calicoCleanup says whether Calico's start-up has deleted the old networks yet.
func calicoCleanup(m boot.Machine, binDirs []string) boot.Cleanup {
	clock, marker := m.Clock(), m.RegistryTime(calicoMarker)
	c := boot.Cleanup{LookAt: "the service CalicoNode, or this node's pod calico-node-windows"}
	if clock.InThisBoot(marker) {
		c.State, c.Ago = boot.Over, clock.Now().Sub(marker).Abs()
		return c
	}
	for _, dir := range binDirs {
		if c, ok := rke2Cleanup(m, filepath.Join(dir, "../agent")); ok {
			return c
		}
	}
	if !marker.IsZero() && clock.BeforeBoot(marker) {
		c.State, c.Why, c.MayBeAbandoned = boot.ToCome, "the start-up of Calico has not run since the boot", true
	}
	return c
}

// rke2Cleanup returns false if RKE2 has never started Calico on this node.
//
// RKE2 starts kubelet, writes its marker, cleans up, runs calico-node -startup, and starts Felix. So an old marker
// shows that the clean-up is to come, and a new one shows nothing. It takes a drift of the boot time
// for a reboot, so each start of rke2.exe may clean up again.
func rke2Cleanup(m boot.Machine, agentDir string) (c boot.Cleanup, ok bool) {
	logPath := filepath.Join(agentDir, "logs", "calico-node.log")
	marker, _ := modified(filepath.Join(agentDir, "lastBootTime.txt"))
	logged, errLog := modified(logPath)
	if marker.IsZero() && logged.IsZero() {
		return c, false
	}
	c.LookAt = "the service rke2"
	if !logged.IsZero() {
		c.LookAt += ", and " + logPath
	}
	clock := m.Clock()
	running, _ := m.Processes("rke2", calicoNode.Process+"*", calicoNode.Shared) // without them only the marker counts
	started := rke2Start(running)
	// Each of these comes after the clean-up. One of an earlier boot can look new if the clock was ahead then.
	signs := []time.Time{logged}
	for _, p := range calicoNode.Among(running) {
		if slices.Contains(p.Args, "felix") {
			signs = append(signs, p.Started)
		}
	}
	signsAfter := func(t time.Time) []time.Time {
		return slices.DeleteFunc(slices.Clone(signs), func(s time.Time) bool { return !clock.InThisBoot(s) || !s.After(t) })
	}
	steppedBack := max(clock.BootedThen.Sub(clock.BootedNow), 0)
	switch {
	case !started.IsZero() && len(signsAfter(started)) > 0:
		first := slices.MinFunc(signsAfter(started), time.Time.Compare)
		c.State, c.Start, c.Ago = boot.Over, started, clock.Now().Sub(first).Abs()
	case !started.IsZero() && errLog == nil && len(signsAfter(started.Add(-steppedBack))) == 0:
		c.State, c.Start = boot.ToCome, started
		c.Why = "RKE2 started at " + started.UTC().Format(time.TimeOnly) + " UTC, and its start-up of Calico is not over"
	case !marker.IsZero() && clock.BeforeBoot(marker):
		c.State, c.Why = boot.ToCome, "RKE2 has not cleaned up since the boot"
	}
	return c, true
}

// modified is zero for a file that does not exist. An ordinary user's file is no evidence.
func modified(path string) (time.Time, error) {
	f, err := files.OpenTrusted(path)
	if errors.Is(err, fs.ErrNotExist) {
		return time.Time{}, nil
	} else if err != nil {
		return time.Time{}, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return time.Time{}, err
	}
	return info.ModTime(), nil
}

// rke2Start is that of the latest agent, since an older one may still be exiting. It is zero if there is none.
// "rke2 agent service" only registers the service.
func rke2Start(all []process.Process) (latest time.Time) {
	for _, p := range all {
		i := slices.Index(p.Args, "agent")
		isAgent := p.Name == "rke2" && i >= 0 && (i+1 == len(p.Args) || p.Args[i+1] != "service")
		if isAgent && p.Started.After(latest) {
			latest = p.Started
		}
	}
	return latest
}

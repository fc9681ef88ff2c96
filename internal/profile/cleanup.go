package profile

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"time"

	"github.com/hnsgate/hnsgate/internal/gate/boot"
	"github.com/hnsgate/hnsgate/internal/sys/files"
	"github.com/hnsgate/hnsgate/internal/sys/process"
	"github.com/hnsgate/hnsgate/internal/sys/volatile"
)

// calicoMarker is the registry value that the scripts of Calico, its operator and k0s write after their clean-up.
// It is judged by when it was written: its content is a date in the machine's locale.
const calicoMarker = `SOFTWARE\Tigera\Calico\LastBootTime`

// calicoCleanup says whether Calico's start-up has deleted the old networks yet.
func calicoCleanup(m boot.Machine, binDirs []string) boot.Cleanup {
	clock := m.Clock()
	marker := m.RegistryTime(calicoMarker)
	c := boot.Cleanup{LookAt: "the service CalicoNode, or this node's pod calico-node-windows"}
	if clock.InThisBoot(marker) {
		c.State = boot.Over
		c.Ago = clock.Now().Sub(marker).Abs()
		return c
	}
	for _, dir := range binDirs {
		ofRKE2, isRKE2 := rke2Cleanup(m, filepath.Join(dir, "../agent"))
		if isRKE2 {
			return ofRKE2
		}
	}
	if !marker.IsZero() && clock.BeforeBoot(marker) {
		c.State = boot.ToCome
		c.Why = "the start-up of Calico has not run since the boot"
		c.MayBeAbandoned = true
	}
	return c
}

// rke2Cleanup returns what RKE2's files and processes show, or false if RKE2 has never started Calico on this node.
//
// RKE2 starts kubelet, writes its marker, cleans up, runs calico-node -startup, and starts Felix. So an old marker
// shows that the clean-up is to come, and a new one shows nothing. It takes a drift of the boot time
// for a reboot, so each start of rke2.exe may clean up again.
func rke2Cleanup(m boot.Machine, agentDir string) (boot.Cleanup, bool) {
	// A marker that cannot be read is no evidence.
	marker, _ := modified(filepath.Join(agentDir, "lastBootTime.txt"))
	logPath := filepath.Join(agentDir, "logs", "calico-node.log")
	logged, errLog := modified(logPath)
	if marker.IsZero() && logged.IsZero() {
		return boot.Cleanup{}, false
	}
	c := boot.Cleanup{LookAt: "the service rke2"}
	if !logged.IsZero() {
		c.LookAt += ", and " + logPath
	}

	clock := m.Clock()
	// If the processes cannot be listed, only the marker counts.
	running, _ := m.Processes("rke2", calicoNode.Process+"*", calicoNode.Shared)
	if started := rke2Start(running); !started.IsZero() {
		// Each of these signs comes after the clean-up.
		signs := append(felixStarts(running), logged)
		if first := firstAfter(started, signs, clock); !first.IsZero() {
			c.State = boot.Over
			c.Start = started
			c.Ago = clock.Now().Sub(first).Abs()
			return c, true
		}
		// If the clock has been set back, a sign that came after the start can look older than that.
		steppedBack := max(clock.BootedThen.Sub(clock.BootedNow), 0)
		mayBeOver := errLog != nil || !firstAfter(started.Add(-steppedBack), signs, clock).IsZero()
		if !mayBeOver {
			c.State = boot.ToCome
			c.Start = started
			c.Why = "RKE2 started at " + started.UTC().Format(time.TimeOnly) + " UTC, and its start-up of Calico is not over"
			return c, true
		}
	}
	if !marker.IsZero() && clock.BeforeBoot(marker) {
		c.State = boot.ToCome
		c.Why = "RKE2 has not cleaned up since the boot"
	}
	return c, true
}

// firstAfter returns the earliest of the signs that came after t, or zero. It takes
// only those of this boot, because an earlier one can look new if the clock was ahead then.
func firstAfter(t time.Time, signs []time.Time, clock volatile.Clock) time.Time {
	var first time.Time
	for _, sign := range signs {
		if !clock.InThisBoot(sign) || !sign.After(t) {
			continue
		}
		if first.IsZero() || sign.Before(first) {
			first = sign
		}
	}
	return first
}

// felixStarts returns when each Felix that is running was started.
func felixStarts(running []process.Process) []time.Time {
	var starts []time.Time
	for _, p := range calicoNode.Among(running) {
		if slices.Contains(p.Args, "felix") {
			starts = append(starts, p.Started)
		}
	}
	return starts
}

// rke2Start returns when the latest RKE2 agent started, or zero if none runs. An older one may still be exiting.
func rke2Start(running []process.Process) time.Time {
	var latest time.Time
	for _, p := range running {
		if isRKE2Agent(p) && p.Started.After(latest) {
			latest = p.Started
		}
	}
	return latest
}

// isRKE2Agent reports whether p is "rke2 agent", and not "rke2 agent service", which only registers the service.
func isRKE2Agent(p process.Process) bool {
	i := slices.Index(p.Args, "agent")
	if p.Name != "rke2" || i < 0 {
		return false
	}
	rest := p.Args[i+1:]
	return len(rest) == 0 || rest[0] != "service"
}

// modified returns when a file was written, or zero if it does not exist.
// An ordinary user's file is no evidence, and gives an error.
func modified(path string) (time.Time, error) {
	f, err := files.OpenTrusted(path)
	if errors.Is(err, fs.ErrNotExist) {
		return time.Time{}, nil
	}
	if err != nil {
		return time.Time{}, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return time.Time{}, err
	}
	return info.ModTime(), nil
}

package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/netip"
	"os"
	"time"

	"github.com/hnsgate/hnsgate/internal/ops/containerd"
	"github.com/hnsgate/hnsgate/internal/ops/doctor"
	"github.com/hnsgate/hnsgate/internal/ops/doctor/saved"
	"github.com/hnsgate/hnsgate/internal/ops/doctor/survey"
	"github.com/hnsgate/hnsgate/internal/ops/watcher"
)

// The DaemonSet sets these from the downward API.
const (
	nodeNameVariable = "HNSGATE_NODE_NAME"
	hostIPVariable   = "HNSGATE_HOST_IP"
)

// doctorQueryTimeout is for each query to HNS. A busy one takes seconds.
const doctorQueryTimeout = 8 * time.Second

func (c *command) doctor(ctx context.Context) error {
	f, err := c.parseDoctorFlags()
	if err != nil {
		return err
	}
	if f.from != "" {
		return c.judgeSaved(f)
	}
	if f.expect == expectRemoved {
		return c.probeRemoval()
	}
	if f.expect == expectInstalled && c.storedFile() == "" {
		c.say(notInstalled)
		return errReported
	}
	return c.judgeThisNode(ctx, f)
}

func (c *command) judgeThisNode(ctx context.Context, f doctorFlags) error {
	runtime := c.detect()
	// A probe runs again and again, so it takes the watcher's report if it can, and otherwise reads less.
	isProbe := f.brief && f.save == "" && f.Members == nil
	if isProbe {
		if brief, ok := watcher.FreshBrief(ctx, c.machine, c.profile.Name, runtime.Dirs); ok {
			c.say(brief.Line)
			return failUnless(brief.OK)
		}
	}

	hostname, _ := os.Hostname()                    // Without it the report only lacks the node's name.
	crictl, _ := containerd.FindCrictl("", runtime) // Without it every record of a pod counts.
	surveyor := survey.Surveyor{
		Machine:  c.machine,
		Profile:  c.profile,
		Version:  programVersion(),
		HostIP:   hostIP(),
		NodeName: cmp.Or(f.NodeName, os.Getenv(nodeNameVariable), hostname),
		Timeout:  doctorQueryTimeout,
		Thorough: !isProbe,
		Crictl:   crictl,
	}
	node := surveyor.Read(ctx, runtime)
	if f.save != "" {
		if err := c.save(ctx, saved.Node{Node: node, Members: f.Members}, f.save); err != nil {
			return err
		}
	}
	return c.report(doctor.Judge(node, f.Options), f)
}

// report prints the report, and fails if that has found a problem.
func (c *command) report(r doctor.Report, f doctorFlags) error {
	if err := c.printReport(r, f); err != nil {
		return err
	}
	return failUnless(r.OK)
}

func (c *command) printReport(r doctor.Report, f doctorFlags) error {
	switch {
	case f.save == "-": // The support file has taken stdout, and has the report in it.
		return nil
	case f.brief:
		_, err := fmt.Fprintln(c.stdout, r.Brief())
		return err
	case f.asJSON:
		encoder := json.NewEncoder(c.stdout)
		encoder.SetIndent("", "  ")
		return encoder.Encode(r)
	}
	inColour := c.onTerminal && os.Getenv("NO_COLOR") == ""
	_, err := fmt.Fprint(c.stdout, r.Text(inColour))
	return err
}

func failUnless(ok bool) error {
	if !ok {
		return errReported
	}
	return nil
}

// hostIP returns the Node's IP as the DaemonSet's pod is told it.
func hostIP() netip.Addr {
	ip, _ := netip.ParseAddr(os.Getenv(hostIPVariable)) // Outside that pod there is none, and ip is zero.
	return ip
}

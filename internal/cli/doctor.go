package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"time"

	"github.com/hnsgate/hnsgate/internal/containerd"
	"github.com/hnsgate/hnsgate/internal/doctor"
	"github.com/hnsgate/hnsgate/internal/files"
	"github.com/hnsgate/hnsgate/internal/survey"
	"github.com/hnsgate/hnsgate/internal/watcher"
)

// The DaemonSet sets these from the downward API.
const (
	nodeNameVariable = "HNSGATE_NODE_NAME"
	hostIPVariable   = "HNSGATE_HOST_IP"
)

func (c *command) doctor(ctx context.Context) error {
	hostname, _ := os.Hostname()
	asJSON := c.flags.Bool("json", false, "print JSON")
	brief := c.flags.Bool("brief", false, "print one line: the first thing wrong, or ready")
	var since time.Duration
	c.durationFlag(&since, "since", "add a timeline of this last `duration`, such as 7d, and whether enforcing is safe")
	nodes := c.flags.String("nodes", "", "also check against this `file` from kubectl get nodes -o json; - is stdin")
	nodeName := c.flags.String("node-name", cmp.Or(os.Getenv(nodeNameVariable), hostname), "this node's `name` in Kubernetes (default: "+nodeNameVariable+", or the host name)")
	if err := c.parse(nodes); err != nil {
		return err
	}
	if *asJSON && *brief {
		return usageError{errors.New("--brief and --json exclude each other")}
	}
	members, err := c.readMembers(*nodes)
	if err != nil {
		return usageError{err}
	}
	runtime := c.detect()
	if *brief && members == nil {
		if b, ok := watcher.FreshBrief(ctx, c.machine, c.profile.Name, runtime.Dirs); ok {
			c.say(b.Line)
			return failUnless(b.OK)
		}
	}
	surveyor := survey.Surveyor{
		Machine: c.machine, Profile: c.profile, Version: programVersion(), HostIP: hostIP(),
		Patience: doctorPatience, Thorough: !*brief, WithRoutes: members != nil,
	}
	surveyor.Crictl, _ = containerd.FindCrictl("", runtime) // without it every record counts
	report := doctor.Judge(surveyor.Read(ctx, runtime), doctor.Options{Members: members, NodeName: *nodeName, Since: since})

	switch {
	case *brief:
		_, err = fmt.Fprintln(c.stdout, report.Brief())
	case *asJSON:
		enc := json.NewEncoder(c.stdout)
		enc.SetIndent("", "  ")
		err = enc.Encode(report)
	default:
		_, err = fmt.Fprint(c.stdout, report.Text(c.onTerminal && os.Getenv("NO_COLOR") == ""))
	}
	return cmp.Or(err, failUnless(report.OK))
}

func failUnless(ok bool) error {
	if !ok {
		return errReported
	}
	return nil
}

// doctorPatience is for each query to HNS. A busy one takes seconds.
const doctorPatience = 8 * time.Second

// hostIP is zero outside the DaemonSet's pod.
func hostIP() netip.Addr {
	ip, _ := netip.ParseAddr(os.Getenv(hostIPVariable))
	return ip
}

// readMembers reads the value of --nodes.
func (c *command) readMembers(path string) ([]survey.Member, error) {
	if path == "" {
		return nil, nil
	}
	input := c.stdin
	if path != "-" {
		f, err := os.Open(path)
		if err != nil {
			return nil, fmt.Errorf("--nodes: %s", files.Describe(err))
		}
		defer f.Close()
		input = f
	}
	members, err := survey.ReadMembers(input)
	if err != nil {
		return nil, fmt.Errorf("--nodes %s: %w", path, err)
	}
	return members, nil
}

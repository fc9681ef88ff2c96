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

	"github.com/hnsgate/hnsgate/internal/doctor"
	"github.com/hnsgate/hnsgate/internal/files"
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
	c.durationFlag(&since, "since", "group the waits of this last `duration`, such as 7d, into episodes")
	nodes := c.flags.String("nodes", "", "also check against this `file` from kubectl get nodes -o json; - is stdin")
	nodeName := c.flags.String("node-name", cmp.Or(os.Getenv(nodeNameVariable), hostname), "this node's `name` in Kubernetes (default: "+nodeNameVariable+", or the host name)")
	if err := c.parse(nodes); err != nil {
		return err
	}
	if *asJSON && *brief {
		return usageError{errors.New("--brief and --json exclude each other")}
	}
	d := doctor.Doctor{Profile: c.profile, Version: programVersion(), Runtime: c.detect(), Machine: c.machine, NodeName: *nodeName, Since: since}
	d.HostIP, _ = netip.ParseAddr(os.Getenv(hostIPVariable)) // it is set only in a pod
	switch *nodes {
	case "":
	case "-":
		d.Nodes = c.stdin
	default:
		f, err := os.Open(*nodes)
		if err != nil {
			return usageError{fmt.Errorf("--nodes: %s", files.Describe(err))}
		}
		defer f.Close()
		d.Nodes = f
	}
	report, err := d.Run(ctx)
	if err != nil {
		return usageError{fmt.Errorf("--nodes %s: %w", *nodes, err)}
	}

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
	if err == nil && !report.OK {
		return errReported
	}
	return err
}

package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"os"

	"github.com/hnsgate/hnsgate/internal/doctor"
	"github.com/hnsgate/hnsgate/internal/host"
	"github.com/hnsgate/hnsgate/internal/netconf"
)

func (c *command) doctor(ctx context.Context) error {
	hostname, _ := os.Hostname()
	asJSON := c.flags.Bool("json", false, "print JSON")
	nodes := c.flags.String("nodes", "", "also check against this `file` from kubectl get nodes -o json; - is stdin")
	nodeName := c.flags.String("node-name", hostname, "this node's `name` in Kubernetes (default: the host name)")
	if err := c.parse(); err != nil {
		return err
	}
	d := doctor.Doctor{Profile: c.profile, Version: version, Dirs: netconf.Detect(c.given), Machine: c.machine, NodeName: *nodeName}
	switch *nodes {
	case "":
	case "-":
		d.Nodes = c.stdin
	default:
		f, err := os.Open(*nodes)
		if err != nil {
			return usageError{fmt.Errorf("--nodes: %s", host.Describe(err))}
		}
		defer f.Close()
		d.Nodes = f
	}
	report, err := d.Run(ctx)
	if err != nil {
		return usageError{fmt.Errorf("--nodes %s: %w", *nodes, err)}
	}

	if *asJSON {
		enc := json.NewEncoder(c.stdout)
		enc.SetIndent("", "  ")
		err = enc.Encode(report)
	} else {
		_, err = fmt.Fprint(c.stdout, report.Text(c.onTerminal && os.Getenv("NO_COLOR") == ""))
	}
	if err == nil && !report.OK {
		return errReported
	}
	return err
}

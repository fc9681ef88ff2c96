package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"os"

	"github.com/hnsgate/hnsgate/internal/cnidir"
	"github.com/hnsgate/hnsgate/internal/doctor"
	"github.com/hnsgate/hnsgate/internal/fspath"
	"github.com/hnsgate/hnsgate/internal/gate"
)

func (c *command) doctor(ctx context.Context) error {
	hostname, _ := os.Hostname()
	asJSON := c.flags.Bool("json", false, "print JSON")
	nodes := c.flags.String("nodes", "", "also check against this `file` from kubectl get nodes -o json; - is stdin")
	nodeName := c.flags.String("node-name", hostname, "this node's `name` in Kubernetes (default: the host name)")
	if err := c.parse(); err != nil {
		return err
	}
	exam := doctor.Exam{Wrapper: c.wrapper, Version: version, Dirs: cnidir.Detect(c.given), Host: gate.Local(), NodeName: *nodeName}
	switch *nodes {
	case "":
	case "-":
		exam.Nodes = os.Stdin
	default:
		f, err := os.Open(*nodes)
		if err != nil {
			return usageError{fmt.Errorf("--nodes: %s", fspath.Describe(err))}
		}
		defer f.Close()
		exam.Nodes = f
	}
	report, err := exam.Run(ctx)
	if err != nil {
		return usageError{fmt.Errorf("--nodes %s: %w", *nodes, err)}
	}

	if *asJSON {
		enc := json.NewEncoder(os.Stdout)
		enc.SetIndent("", "  ")
		err = enc.Encode(report)
	} else {
		_, err = fmt.Print(report.Text(onTerminal() && os.Getenv("NO_COLOR") == ""))
	}
	if err == nil && !report.OK {
		return errReported
	}
	return err
}

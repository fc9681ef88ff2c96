package cli

import (
	"errors"
	"fmt"
	"os"

	"github.com/hnsgate/hnsgate/internal/ops/containerd"
	"github.com/hnsgate/hnsgate/internal/ops/doctor"
	"github.com/hnsgate/hnsgate/internal/ops/doctor/survey"
	"github.com/hnsgate/hnsgate/internal/sys/files"
)

type doctorFlags struct {
	asJSON bool
	brief  bool
	expect string
	nodes  string
	save   string
	from   string
	doctor.Options
}

// parseDoctorFlags returns the flags, with the members that the file of --nodes lists.
func (c *command) parseDoctorFlags() (doctorFlags, error) {
	var f doctorFlags
	c.flags.BoolVar(&f.asJSON, "json", false, "print JSON")
	c.flags.BoolVar(&f.brief, "brief", false, "print one line: the first thing wrong, or ready")
	c.flags.StringVar(&f.expect, "expect", "", "with --brief, the `state` that hnsgate must be in: installed or removed")
	c.durationFlag(&f.Since, "since", "add a timeline of this last `duration`, such as 7d, and whether enforcing is safe")
	c.flags.StringVar(&f.nodes, "nodes", "", "also check against this `file` from kubectl get nodes -o json; - is stdin")
	c.flags.StringVar(&f.NodeName, "node-name", "",
		"this node's `name` in Kubernetes (default: "+nodeNameVariable+", or the host name)")
	c.flags.StringVar(&f.save, "save", "", "also save the node for support in this zip `file`; - is stdout")
	c.flags.StringVar(&f.from, "from", "", "report on the node saved in this `file`, not on this machine")
	if err := c.parse(&f.nodes, &f.save, &f.from); err != nil {
		return f, err
	}
	if err := c.checkDoctorFlags(f); err != nil {
		return f, usageError{err}
	}
	members, err := c.readMembers(f.nodes)
	if err != nil {
		return f, usageError{err}
	}
	f.Members = members
	return f, nil
}

func (c *command) checkDoctorFlags(f doctorFlags) error {
	namesFolders := c.given != containerd.Dirs{}
	switch {
	case f.asJSON && f.brief:
		return errors.New("--brief and --json exclude each other")
	case f.from != "" && (f.save != "" || namesFolders):
		return errors.New("--from reads nothing of this machine, and so excludes --save, --conf-dir and --bin-dir")
	case f.save == "-" && c.onTerminal:
		return errors.New("--save - writes a zip file: send it to a file, and give kubectl exec no -t")
	case f.expect == "":
		return nil
	case f.expect != expectInstalled && f.expect != expectRemoved:
		return errors.New("--expect takes installed or removed")
	case !f.brief || f.save != "" || f.from != "":
		return errors.New("--expect needs --brief, and excludes --save and --from")
	}
	return nil
}

// readMembers reads the Nodes in a file from kubectl. Without a path it returns nil.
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

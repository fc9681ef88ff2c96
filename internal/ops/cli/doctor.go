package cli

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"time"

	"github.com/hnsgate/hnsgate/internal/ops/containerd"
	"github.com/hnsgate/hnsgate/internal/ops/doctor"
	"github.com/hnsgate/hnsgate/internal/ops/doctor/saved"
	"github.com/hnsgate/hnsgate/internal/ops/doctor/survey"
	"github.com/hnsgate/hnsgate/internal/ops/watcher"
	"github.com/hnsgate/hnsgate/internal/sys/files"
)

// The DaemonSet sets these from the downward API.
const (
	nodeNameVariable = "HNSGATE_NODE_NAME"
	hostIPVariable   = "HNSGATE_HOST_IP"
)

type doctorFlags struct {
	asJSON, brief     bool
	nodes, save, from string
	doctor.Options
}

func (c *command) parseDoctorFlags() (f doctorFlags, err error) {
	c.flags.BoolVar(&f.asJSON, "json", false, "print JSON")
	c.flags.BoolVar(&f.brief, "brief", false, "print one line: the first thing wrong, or ready")
	c.durationFlag(&f.Since, "since", "add a timeline of this last `duration`, such as 7d, and whether enforcing is safe")
	c.flags.StringVar(&f.nodes, "nodes", "", "also check against this `file` from kubectl get nodes -o json; - is stdin")
	c.flags.StringVar(&f.NodeName, "node-name", "",
		"this node's `name` in Kubernetes (default: "+nodeNameVariable+", or the host name)")
	c.flags.StringVar(&f.save, "save", "", "also save the node for support in this zip `file`; - is stdout")
	c.flags.StringVar(&f.from, "from", "", "report on the node saved in this `file`, not on this machine")
	err = c.parse(&f.nodes, &f.save, &f.from)
	switch {
	case err != nil:
		return f, err
	case f.asJSON && f.brief:
		err = errors.New("--brief and --json exclude each other")
	case f.from != "" && (f.save != "" || c.given != containerd.Dirs{}):
		err = errors.New("--from reads nothing of this machine, and so excludes --save, --conf-dir and --bin-dir")
	case f.save == "-" && c.onTerminal:
		err = errors.New("--save - writes a zip file: send it to a file, and give kubectl exec no -t")
	default:
		f.Members, err = c.readMembers(f.nodes)
	}
	if err != nil {
		return f, usageError{err}
	}
	return f, nil
}

func (c *command) doctor(ctx context.Context) error {
	f, err := c.parseDoctorFlags()
	if err != nil {
		return err
	}
	if f.from != "" {
		return c.judgeSaved(f)
	}
	runtime, isProbe := c.detect(), f.brief && f.save == ""
	if isProbe && f.Members == nil {
		if b, ok := watcher.FreshBrief(ctx, c.machine, c.profile.Name, runtime.Dirs); ok {
			c.say(b.Line)
			return failUnless(b.OK)
		}
	}
	hostname, _ := os.Hostname()
	surveyor := survey.Surveyor{
		Machine: c.machine, Profile: c.profile, Version: programVersion(), HostIP: hostIP(),
		NodeName: cmp.Or(f.NodeName, os.Getenv(nodeNameVariable), hostname),
		Timeout:  doctorQueryTimeout, Thorough: !isProbe || f.Members != nil,
	}
	surveyor.Crictl, _ = containerd.FindCrictl("", runtime) // without it every record counts
	node := surveyor.Read(ctx, runtime)
	if f.save != "" {
		if err := c.save(ctx, saved.Node{Node: node, Members: f.Members}, f.save); err != nil {
			return err
		}
	}
	return c.report(doctor.Judge(node, f.Options), f)
}

func (c *command) report(r doctor.Report, f doctorFlags) (err error) {
	switch {
	case f.save == "-":
	case f.brief:
		_, err = fmt.Fprintln(c.stdout, r.Brief())
	case f.asJSON:
		enc := json.NewEncoder(c.stdout)
		enc.SetIndent("", "  ")
		err = enc.Encode(r)
	default:
		_, err = fmt.Fprint(c.stdout, r.Text(c.onTerminal && os.Getenv("NO_COLOR") == ""))
	}
	return cmp.Or(err, failUnless(r.OK))
}

func failUnless(ok bool) error {
	if !ok {
		return errReported
	}
	return nil
}

// doctorQueryTimeout is for each query to HNS. A busy one takes seconds.
const doctorQueryTimeout = 8 * time.Second

// hostIP is zero outside the DaemonSet's pod.
func hostIP() netip.Addr {
	ip, _ := netip.ParseAddr(os.Getenv(hostIPVariable))
	return ip
}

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

func (c *command) save(ctx context.Context, n saved.Node, path string) error {
	file, err := saved.Pack(ctx, c.machine, n)
	if err == nil && path == "-" {
		_, err = c.stdout.Write(file)
	} else if err == nil {
		err = files.Replace(path, bytes.NewReader(file), 0o600)
	}
	if err != nil {
		return fmt.Errorf("--save %s: %w", path, err)
	}
	_, _ = fmt.Fprintf(c.stderr, "%s: the node is saved. "+
		"Known secrets are blanked, but it has addresses and the names of pods, and error messages: "+
		"read its report.txt and log.jsonl before you share it.\n", c.profile.Name)
	return nil
}

func (c *command) judgeSaved(f doctorFlags) error {
	n, err := readSaved(f.from)
	if err != nil {
		return usageError{fmt.Errorf("--from %s: %w", f.from, err)}
	}
	if f.Members == nil {
		f.Members = n.Members
	}
	return c.report(doctor.Judge(n.Node, f.Options), f)
}

func readSaved(path string) (saved.Node, error) {
	info, err := os.Stat(path)
	if err != nil {
		return saved.Node{}, files.WithoutPaths(err)
	} else if !info.Mode().IsRegular() { // opening a pipe could hang
		return saved.Node{}, errors.New("it is not a file")
	}
	f, err := os.Open(path)
	if err != nil {
		return saved.Node{}, err
	}
	defer f.Close()
	return saved.Read(f, info.Size())
}

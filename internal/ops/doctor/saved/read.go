// Package saved keeps a node in a zip file, which can be judged anywhere. Known secrets are blanked.
//
// Only node.json, log.jsonl and cluster.json are judged. The rest is for people.
package saved

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/hnsgate/hnsgate/internal/eventlog"
	"github.com/hnsgate/hnsgate/internal/ops/doctor"
	"github.com/hnsgate/hnsgate/internal/ops/doctor/survey"
	"github.com/hnsgate/hnsgate/internal/profile"
)

// format is that of the files that this release writes. A later one must still open those in testdata.
const format = 3

// The entries that are read back.
const (
	aboutEntry   = "about.json"
	nodeEntry    = "node.json"
	logEntry     = "log.jsonl"
	clusterEntry = "cluster.json"
)

// about is the content of about.json.
type about struct {
	Format           int
	Program, Version string
	System           string
}

// Node is what a file has for judging.
type Node struct {
	survey.Node
	// Members are the cluster's Nodes, if it was saved with --nodes.
	Members []survey.Member
}

// Read reads a saved node. It writes nothing, and runs nothing.
func Read(file io.ReaderAt, size int64) (Node, error) {
	entries, err := unpack(file, size)
	if err != nil {
		return Node{}, err
	}
	fileFormat, err := formatOf(entries[aboutEntry])
	if err != nil {
		return Node{}, err
	}
	n, err := decode(entries, fileFormat)
	if err != nil {
		// The error may quote the file, so it is shortened.
		return Node{}, fmt.Errorf("it is damaged: %.200s", err.Error())
	}
	return n, nil
}

// formatOf returns the format that about.json names, or an error if this release cannot read that.
func formatOf(aboutJSON []byte) (int, error) {
	var a about
	if err := json.Unmarshal(aboutJSON, &a); err != nil || a.Format < 1 {
		return 0, errors.New("it is not from doctor --save: it has no valid " + aboutEntry)
	}
	if a.Format > format {
		return 0, fmt.Errorf("it has format %d, and this release reads up to %d: use a later one", a.Format, format)
	}
	return a.Format, nil
}

// decode returns the node in the entries of a file, brought up to today's format.
func decode(entries map[string][]byte, fileFormat int) (Node, error) {
	var n Node
	if err := json.Unmarshal(entries[nodeEntry], &n.Node); err != nil {
		return Node{}, err
	}
	if entries[clusterEntry] != nil {
		if err := json.Unmarshal(entries[clusterEntry], &n.Members); err != nil {
			return Node{}, err
		}
	}
	if profile.Named(n.Program).Name == "" {
		return Node{}, fmt.Errorf("%.40q is none of hnsgate's programs", n.Program)
	}
	if len(n.Repairs.Unverified) > doctor.MaxUnverified {
		return Node{}, errors.New("it has more repairs than can be under way")
	}

	if n.Daemons == nil {
		n.Daemons = survey.DaemonsOf(n.Node)
	}
	if fileFormat < 3 {
		if err := migrateGate(&n, fileFormat, entries[nodeEntry]); err != nil {
			return Node{}, err
		}
	}
	n.Log.Events = eventlog.Parse(entries[logEntry])
	return n, nil
}

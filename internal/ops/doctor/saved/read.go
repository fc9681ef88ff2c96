// Package saved keeps a node in a zip file, which can be judged anywhere. Known secrets are blanked.
//
// Only node.json, log.jsonl and cluster.json are judged. The rest is for people.
package saved

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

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

// The limits. A node with 25,000 endpoints unpacks to about 30 MiB, and its node.json has under 1 MiB.
const (
	maxUnpacked = 256 << 20
	maxJudged   = 32 << 20
	maxCluster  = 160 << 20 // for as many Nodes as --nodes takes, each as large as can be
	maxEntries  = 10_000
	// Each value takes far more memory than its text, a pod or a line of the log most of all.
	maxValues        = 750_000 // in one entry
	maxClusterValues = 4_000_000
	maxLogLines      = 50_000
	maxPods          = 20_000
)

type about struct {
	Format           int
	Program, Version string
	System           string
}

// Node is what a file has for judging.
type Node struct {
	survey.Node
	Members []survey.Member // if it was saved with --nodes
}

// Read reads a saved node. It writes nothing, and runs nothing.
func Read(file io.ReaderAt, size int64) (n Node, err error) {
	entries, err := unpack(file, size)
	if err != nil {
		return n, err
	}
	var a about
	switch {
	case json.Unmarshal(entries[aboutEntry], &a) != nil || a.Format < 1:
		return n, errors.New("it is not from doctor --save: it has no valid " + aboutEntry)
	case a.Format > format:
		return n, fmt.Errorf("it has format %d, and this release reads up to %d: use a later one", a.Format, format)
	}
	err = json.Unmarshal(entries[nodeEntry], &n.Node)
	if err == nil && entries[clusterEntry] != nil {
		err = json.Unmarshal(entries[clusterEntry], &n.Members)
	}
	switch {
	case err != nil:
		return Node{}, fmt.Errorf("it is damaged: %.200s", err.Error())
	case profile.Named(n.Program).Name == "":
		return Node{}, fmt.Errorf("it is damaged: %.40q is none of hnsgate's programs", n.Program)
	case len(n.Repairs.Unverified) > doctor.MaxUnverified:
		return Node{}, errors.New("it is damaged: it has more repairs than can be under way")
	}
	if n.Daemons == nil {
		n.Daemons = survey.DaemonsOf(n.Node)
	}
	if a.Format < 3 {
		if err := migrateGate(&n, a.Format, entries[nodeEntry]); err != nil {
			return Node{}, fmt.Errorf("it is damaged: %.200s", err.Error())
		}
	}
	n.Log.Events = eventlog.Parse(entries[logEntry])
	return n, nil
}

// unpack returns the entries that are read back, and checks the sums of all.
func unpack(file io.ReaderAt, size int64) (map[string][]byte, error) {
	tooLarge := func(what string, limit int) error {
		return fmt.Errorf("%s unpacks past the limit of %d MiB", what, limit>>20)
	}
	if size > maxUnpacked {
		return nil, tooLarge("it", maxUnpacked)
	}
	archive, err := zip.NewReader(file, size)
	switch {
	case err != nil:
		return nil, fmt.Errorf("it is cut short, damaged as by > in Windows PowerShell, or no zip file: %w", err)
	case len(archive.File) > maxEntries:
		return nil, fmt.Errorf("it has over the limit of %d entries", maxEntries)
	}
	entries, left := map[string][]byte{}, uint64(maxUnpacked)
	for _, f := range archive.File { // package zip limits an entry to the size that it states
		isJudged := slices.Contains([]string{aboutEntry, nodeEntry, logEntry, clusterEntry}, f.Name)
		limit := maxJudged
		if f.Name == clusterEntry {
			limit = maxCluster
		}
		if f.UncompressedSize64 > left {
			return nil, tooLarge("it", maxUnpacked)
		} else if isJudged && f.UncompressedSize64 > uint64(limit) {
			return nil, tooLarge(f.Name, limit)
		}
		left -= f.UncompressedSize64
		var content bytes.Buffer
		to := io.Discard
		if isJudged {
			to = &content
		}
		r, err := f.Open()
		if err == nil {
			_, err = io.Copy(to, r)
		}
		if err != nil {
			return nil, fmt.Errorf("it is damaged: %.80q: %w", f.Name, err)
		}
		if err := checkCounts(f.Name, content.Bytes()); err != nil {
			return nil, err
		}
		entries[f.Name] = content.Bytes()
	}
	return entries, nil
}

func checkCounts(name string, text []byte) error {
	limit := maxValues
	if name == clusterEntry {
		limit = maxClusterValues
	}
	if bytes.Count(text, []byte(","))+bytes.Count(text, []byte("{")) > limit {
		return fmt.Errorf("%s has over the limit of %d values", name, limit)
	}
	// Empty structs count the items of a list, and take no memory.
	var node struct{ Pods struct{ List []struct{} } }
	if name == nodeEntry && json.Unmarshal(text, &node) == nil && len(node.Pods.List) > maxPods {
		return fmt.Errorf("%s has over the limit of %d pods", name, maxPods)
	}
	var nodes []struct{}
	if name == clusterEntry && json.Unmarshal(text, &nodes) == nil && len(nodes) > survey.MaxNodes {
		return fmt.Errorf("%s has over the limit of %d Nodes", name, survey.MaxNodes)
	}
	if name == logEntry && bytes.Count(text, []byte("\n")) > maxLogLines {
		return fmt.Errorf("%s has over the limit of %d lines", name, maxLogLines)
	}
	return nil
}

package saved

import (
	"archive/zip"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/netconf"
	"github.com/hnsgate/hnsgate/internal/ops/doctor"
	"github.com/hnsgate/hnsgate/internal/ops/doctor/survey"
)

// Machine is what is asked beyond a survey.
type Machine interface {
	Raw(ctx context.Context, path string) ([]byte, error)
	System() string
}

// readTimeout bounds what is read beyond the survey. The configs get this long, and so does HNS.
const readTimeout = 20 * time.Second

// entry is one file in the archive.
type entry struct {
	name    string
	content []byte
}

func jsonEntry[T any](name string, value T) entry {
	content, _ := json.MarshalIndent(value, "", "  ") // All that is saved is plain values, which always encode.
	return entry{name: name, content: append(content, '\n')}
}

// Pack returns the file for a node that has just been surveyed. The node goes in as it is, so that it
// gets the same findings anywhere: its texts were redacted as they were read.
func Pack(ctx context.Context, m Machine, n Node) ([]byte, error) {
	entries := nodeEntries(m, n)
	entries = append(entries, configEntries(ctx, n.Node)...)
	entries = append(entries, hnsEntries(ctx, m, n.Node)...)
	file, err := zipEntries(entries, n.Now)
	if err != nil {
		return nil, err
	}
	if _, err := Read(bytes.NewReader(file), int64(len(file))); err != nil {
		return nil, fmt.Errorf("doctor --from could not read it: %w", err)
	}
	return file, nil
}

func zipEntries(entries []entry, modified time.Time) ([]byte, error) {
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	for _, e := range entries {
		w, err := archive.CreateHeader(&zip.FileHeader{Name: e.name, Method: zip.Deflate, Modified: modified})
		if err != nil {
			return nil, err
		}
		if _, err := w.Write(e.content); err != nil {
			return nil, err
		}
	}
	if err := archive.Close(); err != nil {
		return nil, err
	}
	return file.Bytes(), nil
}

// nodeEntries returns the entries for what the survey has read.
func nodeEntries(m Machine, n Node) []entry {
	var log []byte
	for _, e := range n.Log.Events {
		log = append(log, e.Line()...)
	}
	const week = 7 * 24 * time.Hour
	report := doctor.Judge(n.Node, doctor.Options{Members: n.Members, Since: week})
	entries := []entry{
		jsonEntry(aboutEntry, about{Format: format, Program: n.Program, Version: n.Version, System: m.System()}),
		{name: "report.txt", content: []byte(report.Text(false))},
		jsonEntry(nodeEntry, n.Node),
		{name: logEntry, content: log},
	}
	if n.Members != nil {
		// These are plain values too. They are not indented, as there can be 50,000.
		members, _ := json.Marshal(n.Members)
		entries = append(entries, entry{name: clusterEntry, content: members})
	}
	// Of subnet.env only the parsed values are saved, since the file may have anything in it.
	if env := n.Gate.Env; env.IPv4.Subnet.IsValid() || env.IPv6.Subnet.IsValid() {
		entries = append(entries, entry{name: "subnet.env", content: []byte(env.String())})
	}
	return entries
}

// configEntries returns the CNI configs, blanked.
func configEntries(ctx context.Context, n survey.Node) []entry {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	var entries []entry
	for _, c := range n.Installation.Configs {
		f, err := answer.Bounded(ctx, func() (netconf.File, error) { return netconf.LoadFile(c.Path) })
		if err != nil {
			// What cannot be parsed cannot be blanked. node.json says what is wrong with it.
			continue
		}
		entries = append(entries, jsonEntry("configs/"+filepath.Base(c.Path), blanked("", f.Top.Bytes())))
	}
	return entries
}

// hnsCall is one item of hns/calls.json.
type hnsCall struct {
	Call   string
	TookMs float64
	// Answer names the file in the same folder that has the answer.
	Answer string        `json:",omitzero"`
	Fault  *answer.Fault `json:",omitzero"`
}

// hnsEntries returns v1's answers as they came.
// The fields that hcsshim drops are what we want to learn from a real node.
func hnsEntries(ctx context.Context, m Machine, n survey.Node) []entry {
	if !n.Gate.HasHNS || n.Gate.Network.Networks.Fault.Has(answer.Silence) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	var entries []entry
	var calls []hnsCall
	for _, path := range []string{"/globals/version", "/networks/", "/endpoints/", "/policylists/"} {
		began := time.Now()
		content, err := m.Raw(ctx, path)
		call := hnsCall{Call: "GET " + path, TookMs: time.Since(began).Seconds() * 1000, Fault: answer.FaultOf(err)}
		if len(content) > 0 {
			call.Answer = strings.Split(path, "/")[1] + ".json"
			entries = append(entries, entry{name: "hns/" + call.Answer, content: content})
		}
		calls = append(calls, call)
	}
	return append(entries, jsonEntry("hns/calls.json", calls))
}

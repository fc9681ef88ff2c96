package saved

import (
	"archive/zip"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/netconf"
	"github.com/hnsgate/hnsgate/internal/ops/doctor"
	"github.com/hnsgate/hnsgate/internal/ops/doctor/survey"
	"github.com/hnsgate/hnsgate/internal/sys/process"
)

// Machine is what is asked beyond a survey.
type Machine interface {
	process.Lister
	Raw(ctx context.Context, path string) ([]byte, error)
	System() string
}

type entry struct {
	name    string
	content []byte
}

func jsonEntry[T any](name string, value T) entry {
	content, _ := json.MarshalIndent(value, "", "  ") // all are plain values
	return entry{name, append(content, '\n')}
}

// Pack returns the file for a node that has just been surveyed. The node goes in as it is, so that it
// gets the same findings anywhere: its texts were redacted as they were read.
func Pack(ctx context.Context, m Machine, n Node) ([]byte, error) {
	var log []byte
	for _, e := range n.Log.Events {
		log = append(log, e.Line()...)
	}
	const week = 7 * 24 * time.Hour
	report := doctor.Judge(n.Node, doctor.Options{Members: n.Members, Since: week})
	entries := []entry{
		jsonEntry(aboutEntry, about{format, n.Program, n.Version, m.System()}),
		{"report.txt", []byte(report.Text(false))},
		jsonEntry(nodeEntry, n.Node),
		{logEntry, log},
		jsonEntry("processes.json", processes(m)),
	}
	if n.Members != nil {
		members, _ := json.Marshal(n.Members) // without indentation, as there can be 50,000
		entries = append(entries, entry{clusterEntry, members})
	}

	if env := n.Gate.Env; env.IPv4.Subnet.IsValid() || env.IPv6.Subnet.IsValid() {
		entries = append(entries, entry{"subnet.env", []byte(env.String())}) // as it was parsed, and no more
	}
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	for _, e := range slices.Concat(entries, configEntries(ctx, n.Node), hnsEntries(ctx, m, n.Node)) {
		w, err := archive.CreateHeader(&zip.FileHeader{Name: e.name, Method: zip.Deflate, Modified: n.Now})
		if err == nil {
			_, err = w.Write(e.content)
		}
		if err != nil {
			return nil, err
		}
	}
	if err := archive.Close(); err != nil {
		return nil, err
	}
	if _, err := Read(bytes.NewReader(file.Bytes()), int64(file.Len())); err != nil {
		return nil, fmt.Errorf("doctor --from could not read it: %w", err)
	}
	return file.Bytes(), nil
}

// processes leaves out their arguments, which can have a token.
func processes(m Machine) answer.Of[[]process.Process] {
	all, err := m.Processes("containerd", "dockerd", "rke2", "k0s", "kube*", "flannel*", "calico*", "hnsgate*")
	for i := range all {
		all[i].Args = nil
	}
	return answer.From(all, err)
}

// configEntries leaves out a config that cannot be parsed. node.json says what is wrong with it.
func configEntries(ctx context.Context, n survey.Node) (entries []entry) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	for _, c := range n.Installation.Configs {
		if f, err := answer.Bounded(ctx, func() (netconf.File, error) { return netconf.LoadFile(c.Path) }); err == nil {
			entries = append(entries, jsonEntry("configs/"+filepath.Base(c.Path), blanked("", f.Top.Bytes())))
		}
	}
	return entries
}

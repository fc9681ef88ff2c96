package saved

import (
	"archive/zip"
	"bytes"
	"context"
	"encoding/json"
	"path/filepath"
	"slices"
	"time"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/doctor"
	"github.com/hnsgate/hnsgate/internal/doctor/survey"
	"github.com/hnsgate/hnsgate/internal/netconf"
	"github.com/hnsgate/hnsgate/internal/sys/process"
	"github.com/hnsgate/hnsgate/pkg/subnetenv"
	"github.com/hnsgate/hnsgate/pkg/textfile"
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

// Pack returns the file for a node that has just been surveyed.
func Pack(ctx context.Context, m Machine, n Node) ([]byte, error) {
	n.Node = withoutSecrets(n.Node)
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
		entries = append(entries, jsonEntry(clusterEntry, n.Members))
	}

	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	for _, e := range slices.Concat(entries, fileEntries(ctx, n.Node), hnsEntries(ctx, m, n.Node)) {
		w, err := archive.CreateHeader(&zip.FileHeader{Name: e.name, Method: zip.Deflate, Modified: n.Now})
		if err == nil {
			_, err = w.Write(e.content)
		}
		if err != nil {
			return nil, err
		}
	}
	err := archive.Close()
	return file.Bytes(), err
}

// processes leaves out their arguments, which can have a token.
func processes(m Machine) answer.Of[[]process.Process] {
	all, err := m.Processes("containerd", "dockerd", "rke2", "k0s", "kube*", "flannel*", "calico*", "hnsgate*")
	for i := range all {
		all[i].Args = nil
	}
	return answer.From(all, err)
}

// fileEntries has the configs and subnet.env. node.json says what is wrong with one that is left out.
func fileEntries(ctx context.Context, n survey.Node) []entry {
	entries, _ := answer.Within(ctx, readTimeout, func() (entries []entry, _ error) {
		for _, c := range n.Installation.Configs {
			if f, err := netconf.LoadFile(c.Path); err == nil {
				entries = append(entries, jsonEntry("configs/"+filepath.Base(c.Path), blankConfig(f.Top.Bytes())))
			}
		}
		if env, err := textfile.Read(n.Gate.SubnetFile.Path, subnetenv.MaxSize); err == nil {
			entries = append(entries, entry{"subnet.env", []byte(blankEnv(string(env)))})
		}
		return entries, nil
	})
	return entries
}

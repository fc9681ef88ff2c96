package saved

import (
	"archive/zip"
	"bytes"
	"embed"
	"flag"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hnsgate/hnsgate/internal/ops/doctor"
)

//go:embed testdata
var testdata embed.FS

var update = flag.Bool("update", false, "write the expected reports")

func read(file []byte) (Node, error) { return Read(bytes.NewReader(file), int64(len(file))) }

func reportOf(n Node) doctor.Report {
	return doctor.Judge(n.Node, doctor.Options{Members: n.Members, Since: 7 * 24 * time.Hour})
}

func savedNodes(t testing.TB) map[string][]byte {
	names, _ := fs.Glob(testdata, "testdata/*.zip")
	if len(names) == 0 {
		t.Fatal("there are no saved nodes")
	}
	nodes := map[string][]byte{}
	for _, name := range names {
		nodes[strings.TrimSuffix(name, ".zip")], _ = testdata.ReadFile(name)
	}
	return nodes
}

// This runs on Linux and as a Windows program, and so also shows that both judge alike.
func TestEachSavedNodeGivesItsReport(t *testing.T) {
	for name, file := range savedNodes(t) {
		t.Run(strings.TrimPrefix(name, "testdata/"), func(t *testing.T) {
			n, err := read(file)
			if err != nil {
				t.Fatal(err)
			}
			got := reportOf(n).Text(false)
			if *update {
				if err := os.WriteFile(name+".txt", []byte(got), 0o644); err != nil {
					t.Fatal(err)
				}
				return
			}
			want, err := testdata.ReadFile(name + ".txt")
			if err != nil || got != string(want) {
				t.Errorf("%s.txt is not what it gives; -update writes that:\n%s", name, got)
			}
		})
	}
}

func zipOf(namesAndContents ...string) []byte {
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	for pair := range slices.Chunk(namesAndContents, 2) {
		w, _ := archive.Create(pair[0])
		_, _ = io.WriteString(w, pair[1])
	}
	_ = archive.Close()
	return file.Bytes()
}

func withNode(node, log string) []byte {
	return zipOf(aboutEntry, `{"Format": 1}`, nodeEntry, node, logEntry, log)
}

func TestWhatIsRefused(t *testing.T) {
	whole := withNode(`{"Program": "flannel-win"}`, "")
	var bomb bytes.Buffer
	archive := zip.NewWriter(&bomb)
	_, _ = archive.CreateRaw(&zip.FileHeader{Name: "hns/000.json", UncompressedSize64: 1 << 40})
	_ = archive.Close()
	for _, tc := range []struct {
		name string
		want string
		file []byte
	}{
		{"half a file", "cut short", whole[:len(whole)/2]},
		{"a file that PowerShell redirected", "no zip file", append([]byte("\xff\xfe"), whole[:len(whole)/2]...)},
		{"too many log lines", "50000 lines", withNode(`{"Program": "flannel-win"}`, strings.Repeat("{}\n", 740_000))},
		{"a wrong checksum", "it is damaged: \"", slices.Concat(whole[:45], []byte("x"), whole[46:])},
		{"another zip file", "not from doctor", zipOf("README", "")},
		{"a later format", "use a later one", zipOf(aboutEntry, `{"Format": 4}`)},
		{"a zip bomb", "limit of 256 MiB", bomb.Bytes()},
		{"too large a node", "limit of 32 MiB", withNode(strings.Repeat(" ", maxJudged+1), "")},
		{"too many Nodes", "50000 Nodes", zipOf(aboutEntry, `{"Format": 1}`, clusterEntry, "["+strings.Repeat("null,", 60_000)+"null]")},
		{"too many values", "4000000 values", zipOf(aboutEntry, `{"Format": 1}`, clusterEntry, "["+strings.Repeat("{},", maxClusterValues))},
		{"too many pods", "20000 pods", withNode(`{"Pods": {"List": [`+strings.Repeat("null,", 30_000)+"null]}}", "")},
		{"too many values in the node", "750000 values", withNode(`{"Pods": {"List": [`+strings.Repeat("{},", maxValues), "")},
		{"an unknown program", "none of hnsgate's", withNode(`{"Program": "other"}`, "")},
		{"broken JSON", "damaged: unexpected", withNode(`{`, "")},
	} {
		t.Run(tc.name, func(t *testing.T) {
			if _, err := read(tc.file); err == nil || !strings.Contains(err.Error(), tc.want) {
				t.Errorf("got %v, want %s", err, tc.want)
			}
		})
	}
}

// FuzzRead takes its first argument both as a whole file and as the node.json of a valid one.
func FuzzRead(f *testing.F) {
	for _, file := range savedNodes(f) {
		entries, _ := unpack(bytes.NewReader(file), int64(len(file)))
		f.Add(entries[nodeEntry], entries[logEntry])
	}
	f.Add(withNode(`{"Program": "calico-win", "Version": "\u001b[2J", "Runtime": {"Conf": "\u009b"}}`, ""), []byte{})
	f.Fuzz(func(t *testing.T, node, log []byte) {
		for _, file := range [][]byte{node, withNode(string(node), string(log))} {
			if n, err := read(file); err == nil {
				r := reportOf(n)
				if out := r.Text(false) + r.Brief(); strings.ContainsAny(out, "\x1b\u009b\r\u202e") {
					t.Errorf("it prints %q", out)
				}
			}
		}
	})
}

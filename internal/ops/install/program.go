package install

import (
	"hash/fnv"
	"io"
	"os"

	"github.com/hnsgate/hnsgate/internal/sys/files"
	"github.com/hnsgate/hnsgate/internal/sys/textfile"
)

// Program is the binary that gets installed.
type Program struct {
	content *io.SectionReader
	same    map[string]os.FileInfo // copies, as they were when last found equal
}

// NewProgram returns a program of this content.
func NewProgram(content io.ReaderAt, size int64) *Program {
	return &Program{io.NewSectionReader(content, 0, size), map[string]os.FileInfo{}}
}

func (p *Program) reader() io.Reader { return io.NewSectionReader(p.content, 0, p.content.Size()) }

// steps make path a copy of p. An earlier file is replaced only once the new one is
// beside it, and within around if that is set. A nil p has no steps.
func (p *Program) steps(path string, around func(swap func() error) error) []Step {
	if p == nil {
		return nil
	}
	steps := removals(files.Beside(path, ".tmp")) // of a run that was killed
	if p.IsAt(path) {
		return steps
	}
	verb := map[bool]string{false: "write ", true: "replace "}[exists(path)]
	return append(steps, newStep(verb+path, func() error {
		staged := path + ".new.tmp"
		if err := files.Replace(staged, p.reader(), 0o755); err != nil {
			return err
		}
		defer files.RemoveTemporary(path)
		if around != nil {
			return around(func() error { return swap(staged, path) })
		}
		return swap(staged, path)
	}))
}

// IsAt reports whether path is a copy of p. It spares the watcher from reading the whole binary every second.
func (p *Program) IsAt(path string) bool {
	info, err := os.Stat(path)
	if err != nil || info.Size() != p.content.Size() {
		return false
	}
	if textfile.IsUnchanged(p.same[path], info) {
		return true
	}
	f, err := textfile.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	if checksum(f) != checksum(p.reader()) {
		return false
	}
	p.same[path] = info
	return true
}

func checksum(r io.Reader) uint64 {
	hash := fnv.New64a()
	_, _ = io.Copy(hash, r) // a part of the content has another sum
	return hash.Sum64()
}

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

// OpenSelf returns the running program. Its file stays open, because an RKE2 upgrade
// can take away the path that it was started from.
func OpenSelf() (*Program, error) {
	path, err := os.Executable()
	if err != nil {
		return nil, err
	}
	f, err := textfile.Open(path)
	if err != nil {
		return nil, err
	}
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	return NewProgram(f, info.Size()), nil
}

func (p *Program) reader() io.Reader { return io.NewSectionReader(p.content, 0, p.content.Size()) }

// steps make path a copy of p.
func (p *Program) steps(path string) []Step {
	steps := removals(files.Beside(path, ".tmp")) // of a run that was killed
	if !exists(path) {
		return append(steps, p.write(path))
	} else if !p.IsAt(path) {
		return append(steps, NewStep("replace "+path, func() error { return p.replace(path) }))
	}
	return steps
}

func (p *Program) write(path string) Step {
	return NewStep("write "+path, func() error { return files.ReplaceFrom(path, p.reader(), 0o755) })
}

// IsAt reports whether path is a copy of p. It spares the watcher from reading the whole binary every second.
func (p *Program) IsAt(path string) bool {
	info, err := os.Stat(path)
	if err != nil || info.Size() != p.content.Size() {
		return false
	}
	if last := p.same[path]; last != nil && last.ModTime().Equal(info.ModTime()) {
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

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
	// copies has the files that were found equal to the program, as they were then.
	copies map[string]os.FileInfo
}

// NewProgram returns a program of this content.
func NewProgram(content io.ReaderAt, size int64) *Program {
	return &Program{content: io.NewSectionReader(content, 0, size), copies: map[string]os.FileInfo{}}
}

func (p *Program) reader() io.Reader { return io.NewSectionReader(p.content, 0, p.content.Size()) }

// steps returns the steps that make path a copy of p. An earlier file is replaced only once the new one
// is beside it. If around is set, it is called to make that swap. A nil p has no steps.
func (p *Program) steps(path string, around func(swap func() error) error) []Step {
	if p == nil {
		return nil
	}
	// A run that was killed may have left temporary files.
	steps := removals(files.Beside(path, ".tmp"))
	if p.IsAt(path) {
		return steps
	}
	description := "write " + path
	if exists(path) {
		description = "replace " + path
	}
	return append(steps, newStep(description, func() error { return p.copyTo(path, around) }))
}

func (p *Program) copyTo(path string, around func(swap func() error) error) error {
	staged := path + ".new.tmp"
	if err := files.Replace(staged, p.reader(), 0o755); err != nil {
		return err
	}
	defer files.RemoveTemporary(path)
	if around == nil {
		return swap(staged, path)
	}
	return around(func() error { return swap(staged, path) })
}

// IsAt reports whether path is a copy of p that can be run. The watcher asks every second, so a file that has not
// changed is not read again.
func (p *Program) IsAt(path string) bool {
	info, err := os.Stat(path)
	if err != nil || info.Size() != p.content.Size() {
		return false
	}
	if !isExecutable(info) {
		return false
	}
	if textfile.IsUnchanged(p.copies[path], info) {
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
	p.copies[path] = info
	return true
}

func checksum(r io.Reader) uint64 {
	hash := fnv.New64a()
	_, _ = io.Copy(hash, r) // After an error this is the sum of only a part, which differs.
	return hash.Sum64()
}

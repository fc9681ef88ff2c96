package daemon

import (
	"bytes"
	"io"

	"github.com/hnsgate/hnsgate/internal/sys/files"
	"github.com/hnsgate/hnsgate/internal/sys/textfile"
)

const (
	// tailSize is how much of the end of a file is read. One start of Felix logs about 60 KiB.
	tailSize = 256 << 10
	// headSize is how much of its start is read too, because a byte order mark there tells its encoding.
	headSize = 4
)

// readTail returns the last whole lines of a file, or "" if it is locked or gone.
func readTail(path string) string {
	f, err := files.OpenTrusted(path)
	if err != nil {
		return ""
	}
	defer f.Close()
	size, err := f.Seek(0, io.SeekEnd)
	if err != nil {
		return ""
	}
	from := max(size-tailSize, headSize)
	from -= from % 2 // An even offset keeps UTF-16 in step.
	head := io.NewSectionReader(f, 0, headSize)
	tail := io.NewSectionReader(f, from, max(size-from, 0))
	// After an error, what was read up to there is still worth quoting.
	data, _ := io.ReadAll(textfile.NewReader(io.MultiReader(head, tail)))
	if from > headSize {
		// The head, and the line in which the tail starts, are only fragments.
		_, data, _ = bytes.Cut(data[min(headSize, len(data)):], []byte("\n"))
	}
	return string(data)
}

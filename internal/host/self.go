package host

import (
	"io"
	"os"

	"github.com/hnsgate/hnsgate/internal/sys/textfile"
)

// OpenSelf returns the content of the running program. Its file stays open, because an RKE2 upgrade
// can take away the path that it was started from.
func (Local) OpenSelf() (*io.SectionReader, error) {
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
	return io.NewSectionReader(f, 0, info.Size()), nil
}

package files

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/hnsgate/hnsgate/internal/sys/admin"
	"github.com/hnsgate/hnsgate/internal/sys/textfile"
)

// hnsgate runs as SYSTEM, and on Windows any user may make files and folders below C:\. A link or a junction
// that a user has put in our way would have us write, and change permissions, wherever that user likes.

// InFolder makes dir if need be, and runs use while no part of that path can be swapped. It refuses
// if dir itself is a link, or if a folder above it is a link that an ordinary user could have made.
func InFolder(dir string, use func() error) error {
	dir = Abs(dir)
	for _, folder := range ancestors(dir) {
		release, err := pin(folder)
		if err != nil {
			return err
		}
		defer release()
		if err := refuseLink(folder, dir); err != nil {
			return err
		}
	}
	return use()
}

// ancestors returns the folders from below the root down to dir.
func ancestors(dir string) []string {
	if parent := filepath.Dir(dir); parent != dir {
		return append(ancestors(parent), dir)
	}
	return nil
}

// refuseLink returns an error if folder, which is dir or above it, is a link that must not be followed.
func refuseLink(folder, dir string) error {
	if !IsLink(folder) {
		return nil
	}
	if folder != dir && admin.ControlsLink(folder) {
		return nil
	}
	return fmt.Errorf("%s %w", folder, errLink)
}

var errLink = errors.New("is a link, which hnsgate does not follow there")

// MakePrivateDir makes dir if need be, and leaves it to administrators only.
func MakePrivateDir(dir string) error { return InFolder(dir, func() error { return Restrict(dir) }) }

// WritePrivate is [Replace] for a file in a folder that is left to administrators only.
func WritePrivate(path string, data []byte) error {
	dir := filepath.Dir(path)
	return InFolder(dir, func() error {
		if err := Restrict(dir); err != nil {
			return err
		}
		return Replace(path, bytes.NewReader(data), 0o600)
	})
}

// OpenTrusted opens a file that counts only if an administrator has put it there. It asks
// about the file that it has opened, since the path may lead to another by then.
func OpenTrusted(path string) (*os.File, error) {
	f, err := textfile.Open(path)
	if err != nil {
		return nil, err
	}
	if !admin.OwnsOpenFile(f) || !isAt(f, path) {
		_ = f.Close() // Nothing was written.
		return nil, &fs.PathError{Op: "read", Path: path, Err: ErrUntrusted}
	}
	return f, nil
}

// ErrUntrusted is why [OpenTrusted] refuses a file.
var ErrUntrusted = errors.New("it is a link, or belongs to an ordinary user")

// isAt is false if f was reached through a link in the place of path.
func isAt(f *os.File, path string) bool {
	opened, err := f.Stat()
	if err != nil {
		return false
	}
	named, err := os.Lstat(path)
	if err != nil {
		return false
	}
	return !IsLink(path) && os.SameFile(opened, named)
}

// ReadTrusted is [textfile.Read] with [OpenTrusted].
func ReadTrusted(path string, limit int64) ([]byte, error) {
	return textfile.ReadWith(OpenTrusted, path, limit)
}

package files

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/hnsgate/hnsgate/internal/sys/admin"
	"github.com/hnsgate/hnsgate/pkg/textfile"
)

// hnsgate runs as SYSTEM, and on Windows any user may make files and folders below C:\. A link or a junction
// that one has put in our way would have us write, and change permissions, wherever that user likes.

// InFolder makes dir if need be, and runs use while no part of that path can be swapped. It refuses
// a link in dir's place, and one further up that an ordinary user could have made.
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

func refuseLink(folder, dir string) error {
	if IsLink(folder) && (folder == dir || !admin.ControlsLink(folder)) {
		return fmt.Errorf("%s %w", folder, errLink)
	}
	return nil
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
		return Replace(path, data, 0o600)
	})
}

// ReadTrusted is [textfile.Read] for a file that counts only if an administrator has put it there.
func ReadTrusted(path string, limit int64) ([]byte, error) {
	data, err := textfile.Read(path, limit)
	if err == nil && (IsLink(path) || !admin.OwnsFile(path)) {
		return nil, &fs.PathError{Op: "read", Path: path, Err: errors.New("it is a link, or belongs to an ordinary user")}
	}
	return data, err
}

// IsForeign reports whether a file exists, and belongs to an ordinary user.
func IsForeign(path string) bool {
	_, err := os.Lstat(path)
	return err == nil && !admin.OwnsFile(path)
}

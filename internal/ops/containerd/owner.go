package containerd

import (
	"os"
	"slices"

	"github.com/hnsgate/hnsgate/internal/netconf"
	"github.com/hnsgate/hnsgate/internal/sys/admin"
	"github.com/hnsgate/hnsgate/internal/sys/textfile"
)

// hasUsersFiles reports whether an ordinary user owns one of the runtime's config files or folders.
func (r Runtime) hasUsersFiles() bool {
	return r.hasUsersConfig || belongsToUser(r.Conf) || slices.ContainsFunc(r.BinDirs(), belongsToUser)
}

// belongsToUser reports whether a file exists, and belongs to an ordinary user.
func belongsToUser(path string) bool {
	_, err := os.Lstat(path)
	return err == nil && !admin.OwnsFile(path)
}

// readWithOwner returns the content of a config file, and whether it belongs to an ordinary user.
// It also asks the file that it has opened, since the path may lead elsewhere by then.
func readWithOwner(path string) (data []byte, isUsers bool, err error) {
	open := func(path string) (*os.File, error) {
		f, err := textfile.Open(path)
		isUsers = belongsToUser(path)
		if err == nil && !admin.OwnsOpenFile(f) {
			isUsers = true
		}
		return f, err
	}
	data, err = textfile.ReadWith(open, path, netconf.MaxFileSize)
	return data, isUsers, err
}

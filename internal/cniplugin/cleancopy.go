package cniplugin

import (
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"

	"github.com/hnsgate/hnsgate/internal/sys/files"
	"github.com/hnsgate/hnsgate/pkg/subnetenv"
)

// cleanCopy writes env the way flanneld would, for a flannel plugin that would
// misread the original. The copy is named after its content, so that pods share
// it and a killed call leaves nothing more behind.
func cleanCopy(stateDir string, env subnetenv.Env) (path string, cleanUp func(), err error) {
	content := env.String()
	path = filepath.Join(stateDir, fmt.Sprintf("subnet-%x.env", crc32.ChecksumIEEE([]byte(content))))

	if files.MakePrivateDir(stateDir) == nil {
		have, _ := files.ReadTrusted(path, subnetenv.MaxSize)
		if string(have) == content || files.WritePrivate(path, []byte(content)) == nil {
			return path, func() {}, nil
		}
	}

	// A state folder that cannot be written must not fail the pod.
	f, err := os.CreateTemp("", "hnsgate-*.env")
	if err == nil {
		cleanUp = func() { _ = os.Remove(f.Name()) }
		_, err = f.WriteString(content)
		err = errors.Join(err, f.Close())
		if err == nil {
			return f.Name(), cleanUp, nil
		}
		cleanUp()
	}
	return "", nil, fmt.Errorf("subnet.env needs a clean copy (%s), and neither %s nor %s can be written",
		env.Quirk, stateDir, os.TempDir())
}

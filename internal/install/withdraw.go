package install

import (
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/hnsgate/hnsgate/internal/netconf"
	"github.com/hnsgate/hnsgate/internal/sys/files"
)

// sourceGrace is how long our config outlives a source that is absent or broken. Calico removes its
// config for a few seconds at each start. Without any config the Node is NotReady, and gets no new pods.
// With ours alone it would be Ready, and hold every pod.
const sourceGrace = time.Minute

// hasLackedSourceTooLong is for a plan that has found no usable source. changed is the file or the
// folder whose modification time shows since when at least. The watcher also goes by its own plans.
func (in *Installer) hasLackedSourceTooLong(changed string) bool {
	if in.noSourceSince.IsZero() {
		in.noSourceSince = time.Now()
	}
	info, err := os.Stat(changed)
	// A time far ahead is from before a step of the clock.
	isOld := err == nil && time.Since(info.ModTime()).Abs() >= sourceGrace
	return isOld || time.Since(in.noSourceSince) >= sourceGrace
}

// withdrawal renames our config, so that its settings are there when it can be installed again.
func withdrawal(path string, why error) Step {
	kept := path + netconf.WithdrawnSuffix
	description := fmt.Sprintf("withdraw %s, because %s; its settings are kept in %s",
		path, reasonOf(why), filepath.Base(kept))
	return NewStep(description, func() error {
		return files.WhileInUse(func() error { return os.Rename(path, kept) })
	})
}

func (in *Installer) withdrawnPaths() (paths []string) {
	for _, name := range netconf.OwnNames {
		paths = append(paths, filepath.Join(in.Runtime.Conf, name+netconf.WithdrawnSuffix))
	}
	return paths
}

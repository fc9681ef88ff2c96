package install

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/hnsgate/hnsgate/internal/ops/confdir"
	"github.com/hnsgate/hnsgate/internal/sys/files"
)

// withdrawal renames our config, so that its settings are there when it can be installed again.
func withdrawal(path string, why string) Step {
	kept := path + confdir.WithdrawnSuffix
	description := fmt.Sprintf("withdraw %s, because %s; its settings are kept in %s",
		path, why, filepath.Base(kept))
	return NewStep(description, func() error {
		return files.WhileInUse(func() error { return os.Rename(path, kept) })
	})
}

func (in *Installer) withdrawnPaths() (paths []string) {
	for _, name := range confdir.OwnNames {
		paths = append(paths, filepath.Join(in.Runtime.Conf, name+confdir.WithdrawnSuffix))
	}
	return paths
}

// PlanWithdrawal leaves the node to its own config.
func (in *Installer) PlanWithdrawal(why string) Plan {
	plan, _ := in.Plan() // it finds ours, whatever it makes of the source
	if plan.Ours.Source == "" {
		return Plan{}
	}
	return Plan{Steps: []Step{withdrawal(plan.Ours.Path, why)}}
}

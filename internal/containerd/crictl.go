package containerd

import (
	"cmp"
	"fmt"
	"os/exec"
	"path/filepath"

	"github.com/hnsgate/hnsgate/internal/files"
)

// FindCrictl returns the crictl that was named, or the one beside the runtime or on the PATH.
func FindCrictl(named string, r Runtime) (string, error) {
	tries := []string{named}
	if named == "" {
		tries = []string{filepath.Join(cmp.Or(r.ProgramDir, r.Bin), "crictl"), filepath.Join(r.Bin, "crictl"), "crictl"}
	}
	for _, try := range tries {
		if path, err := exec.LookPath(try); err == nil {
			return files.Abs(path), nil
		}
	}
	if named != "" {
		return "", fmt.Errorf("--repair needs crictl, and there is no program %s", named)
	}
	return "", fmt.Errorf("--repair needs crictl, which is neither in %s nor on the PATH: install it, or pass --crictl", filepath.Dir(tries[0]))
}

package local

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"runtime"

	"github.com/hnsgate/hnsgate/test/build"
)

// Image is an image of busybox that sleeps, with more files, in the format of docker save.
func Image(t build.T, goos, name string, more map[string]string) string {
	busybox, err := os.ReadFile("/bin/busybox")
	build.Must(t, err)
	files := map[string]string{"busybox": string(busybox)}
	maps.Copy(files, more)
	layer := tarOf(t, files)
	return tarOf(t, map[string]string{
		"layer.tar":     layer,
		"manifest.json": fmt.Sprintf(`[{"Config": "config.json", "RepoTags": [%q], "Layers": ["layer.tar"]}]`, name),
		"config.json": fmt.Sprintf(`{"os": %q, "architecture": %q, "config": {"Entrypoint": ["/busybox", "sleep", "900"]},
			"rootfs": {"type": "layers", "diff_ids": ["sha256:%x"]}}`, goos, runtime.GOARCH, sha256.Sum256([]byte(layer))),
	})
}

func tarOf(t build.T, files map[string]string) string {
	var out bytes.Buffer
	archive := tar.NewWriter(&out)
	for name, content := range files {
		build.Must(t, archive.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: int64(len(content))}))
		_, err := archive.Write([]byte(content))
		build.Must(t, err)
	}
	build.Must(t, archive.Close())
	return out.String()
}

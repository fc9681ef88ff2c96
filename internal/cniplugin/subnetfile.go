package cniplugin

import (
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"

	"github.com/hnsgate/hnsgate/internal/eventlog"
	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/internal/netconf/jsonobj"
	"github.com/hnsgate/hnsgate/internal/sys/files"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
	"github.com/hnsgate/hnsgate/pkg/subnetenv"
)

// withCleanSubnetFile returns entry with a copy of subnet.env that is written as flanneld would write it, for a flannel
// plugin that would misread the original. If temporary is not "", it names a file to remove after the plugin's run.
func (c *call) withCleanSubnetFile(entry jsonobj.Object, env subnetenv.Env) (_ jsonobj.Object, temporary string) {
	stateDir := c.Machine.StateDir()
	if path, err := writeSharedCopy(stateDir, env.String()); err == nil {
		return entry.WithText("subnetFile", path), ""
	}
	// A state folder that cannot be written must not fail the pod.
	if path, err := writeTemporaryCopy(env.String()); err == nil {
		return entry.WithText("subnetFile", path), path
	}
	// flannel gets the original, as it would without us.
	seen := fmt.Sprintf("subnet.env needs a clean copy (%s), and neither %s nor %s can be written",
		env.Quirk, stateDir, os.TempDir())
	c.log.Add(eventlog.Warning, hnsready.Verdict{Check: gate.CheckSubnetFile, Seen: seen}, 0)
	return entry, ""
}

// writeSharedCopy returns the path of a file in stateDir that has this content. The file is
// named after its content, so that pods share it and a killed call leaves nothing more behind.
func writeSharedCopy(stateDir, content string) (string, error) {
	if err := files.MakePrivateDir(stateDir); err != nil {
		return "", err
	}
	path := filepath.Join(stateDir, fmt.Sprintf("subnet-%x.env", crc32.ChecksumIEEE([]byte(content))))
	existing, err := files.ReadTrusted(path, subnetenv.MaxSize)
	if err == nil && string(existing) == content {
		return path, nil
	}
	if err := files.WritePrivate(path, []byte(content)); err != nil {
		return "", err
	}
	return path, nil
}

// writeTemporaryCopy returns the path of a new temporary file that has this content.
func writeTemporaryCopy(content string) (string, error) {
	f, err := os.CreateTemp("", "hnsgate-*.env")
	if err != nil {
		return "", err
	}
	_, writeErr := f.WriteString(content)
	closeErr := f.Close()
	if err := errors.Join(writeErr, closeErr); err != nil {
		removeTemporary(f.Name())
		return "", err
	}
	return f.Name(), nil
}

func removeTemporary(path string) {
	if path != "" {
		_ = os.Remove(path) // If it stays, it only wastes room.
	}
}

package install

import (
	"context"
	"strings"
	"time"

	"github.com/hnsgate/hnsgate/internal/sys/admin"
	"github.com/hnsgate/hnsgate/internal/sys/process"
)

// VersionAt asks the copy of a program at path for its version. It returns "" if that does not answer in time,
// is another program, or is not an administrator's file.
func VersionAt(ctx context.Context, m process.Starter, program, path string, limit time.Duration) string {
	if !admin.OwnsFile(path) {
		return ""
	}
	command := process.Command{Path: path, Args: []string{"version"}, Env: []string{"CNI_COMMAND="}}
	out, _ := process.Run(ctx, m, limit, command) // A run that fails has printed no version.
	words := strings.Fields(string(out.Stdout))
	if len(words) != 3 || words[0] != program {
		return ""
	}
	return words[1]
}

package cniplugin

import (
	"cmp"
	"fmt"
	"io"
	"os"

	"github.com/containernetworking/cni/pkg/types"

	"github.com/hnsgate/hnsgate/internal/netconf"
)

// maxStdin leaves room for the largest config file, and as much again for what the runtime adds.
const maxStdin = 2 * netconf.MaxFileSize

// limitStdin reads stdin ahead of skel, which has no limit, and gives skel a pipe in its place.
func limitStdin() *types.Error {
	data, err := io.ReadAll(io.LimitReader(os.Stdin, maxStdin+1))
	if len(data) > maxStdin {
		return types.NewError(types.ErrInvalidNetworkConfig,
			fmt.Sprintf("the config on stdin is over the limit of %d MiB", maxStdin>>20), "")
	}
	r, w, pipeErr := os.Pipe()
	err = cmp.Or(err, pipeErr)
	if err != nil {
		return types.NewError(types.ErrIOFailure, "reading stdin: "+err.Error(), "")
	}
	os.Stdin = r
	go func() {
		_, _ = w.Write(data) // skel reports a config that is cut off
		_ = w.Close()
	}()
	return nil
}

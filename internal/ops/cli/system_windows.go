package cli

import (
	"context"
	"os"
	"time"

	"golang.org/x/sys/windows"

	"github.com/hnsgate/hnsgate/internal/answer"
)

// onTerminal reports whether stdout takes escape sequences, which a console must be asked to.
// x/term only detects a console.
func onTerminal() bool {
	var mode uint32
	return windows.GetConsoleMode(windows.Stdout, &mode) == nil &&
		windows.SetConsoleMode(windows.Stdout, mode|windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING) == nil
}

// flushTimeout is what a caller loses who reads our output only after we have exited.
const flushTimeout = 2 * time.Second

// flush waits until what was written to a pipe has been read. Up to containerd 1.7
// the shim closes an exec's pipes as soon as the process exits, and the rest is lost.
func flush(outputs ...*os.File) {
	_, _ = answer.Within(context.Background(), flushTimeout, func() (none struct{}, _ error) {
		for _, f := range outputs {
			h := windows.Handle(f.Fd())
			if kind, _ := windows.GetFileType(h); kind == windows.FILE_TYPE_PIPE {
				_ = windows.FlushFileBuffers(h) // the reader may be gone
			}
		}
		return none, nil
	})
}

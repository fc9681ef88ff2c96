package cli

import (
	"context"
	"os"
	"time"

	"golang.org/x/sys/windows"

	"github.com/hnsgate/hnsgate/internal/answer"
)

// onTerminal turns on escape sequences for stdout, and reports whether that has worked. A console takes them only on
// request, which x/term does not make.
func onTerminal() bool {
	var mode uint32
	if err := windows.GetConsoleMode(windows.Stdout, &mode); err != nil {
		return false
	}
	err := windows.SetConsoleMode(windows.Stdout, mode|windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING)
	return err == nil
}

// flushTimeout bounds the wait for a caller that reads our output only after we have exited.
const flushTimeout = 2 * time.Second

// flush waits until what was written to a pipe has been read. Up to containerd 1.7
// the shim closes an exec's pipes as soon as the process exits, and the rest is lost.
func flush(outputs ...*os.File) {
	// The only error is the timeout, and the process exits in either case.
	_, _ = answer.Within(context.Background(), flushTimeout, func() (struct{}, error) {
		for _, f := range outputs {
			flushPipe(windows.Handle(f.Fd()))
		}
		return struct{}{}, nil
	})
}

func flushPipe(h windows.Handle) {
	kind, err := windows.GetFileType(h)
	if err != nil || kind != windows.FILE_TYPE_PIPE {
		return
	}
	_ = windows.FlushFileBuffers(h) // It fails if the reader is gone, and then there is nothing to wait for.
}

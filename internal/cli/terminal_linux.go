package cli

import (
	"os"

	"golang.org/x/sys/unix"
)

// onTerminal reports whether stdout takes escape sequences.
func onTerminal() bool {
	_, err := unix.IoctlGetTermios(unix.Stdout, unix.TCGETS)
	return err == nil && os.Getenv("TERM") != "dumb"
}

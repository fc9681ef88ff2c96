package cli

import (
	"os"

	"golang.org/x/term"
)

// onTerminal reports whether stdout takes escape sequences.
func onTerminal() bool { return term.IsTerminal(int(os.Stdout.Fd())) && os.Getenv("TERM") != "dumb" }

// flush does nothing, because on Linux what is in a pipe outlives its writer.
func flush(...*os.File) {}

package cli

import "golang.org/x/sys/windows"

// onTerminal reports whether stdout takes escape sequences, which a console must be asked to.
// x/term only detects a console.
func onTerminal() bool {
	var mode uint32
	return windows.GetConsoleMode(windows.Stdout, &mode) == nil &&
		windows.SetConsoleMode(windows.Stdout, mode|windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING) == nil
}

// Command noop is a plugin that does nothing.
package main

import (
	"io"
	"os"
)

func main() {
	_, _ = io.Copy(io.Discard, os.Stdin)
	_, _ = os.Stdout.WriteString(`{"cniVersion":"1.0.0"}`)
}

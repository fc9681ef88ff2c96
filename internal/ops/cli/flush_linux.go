package cli

import "os"

// flush has nothing to do: here what is in a pipe outlives its writer.
func flush(...*os.File) {}

package install

import "os"

const exe = ""

func upgrade(path string, program []byte) []Step { return []Step{write(path, program)} }

func strayBinaries(path string) []string { return beside(path, ".tmp") }

func discard(path string) error { return os.Remove(path) }

package install

import "os"

const exe = ""

func discard(path string) error { return os.Remove(path) }

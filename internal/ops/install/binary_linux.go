package install

import "os"

const exe = ""

// swap renames staged to path. If that fails, the file at path stays as it was.
func swap(staged, path string) error { return os.Rename(staged, path) }

// discard removes a file.
func discard(path string) error { return os.Remove(path) }

// isExecutable reports whether the file's owner may run it.
func isExecutable(info os.FileInfo) bool { return info.Mode()&0o100 != 0 }

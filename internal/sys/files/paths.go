package files

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/sys/textfile"
)

// Abs makes path absolute, which adds the drive letter that the default paths
// lack. Links stay as they are: RKE2's bin folder is one, and it moves.
func Abs(path string) string {
	if abs, err := filepath.Abs(path); err == nil {
		return abs
	}
	return path
}

// Describe puts the whole path of an [fs.PathError] first, with no system call
// and no localized text for the common causes. Other errors keep their text.
func Describe(err error) string {
	pathErr, ok := errors.AsType[*fs.PathError](err)
	if !ok {
		return err.Error()
	}
	path := Abs(pathErr.Path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return path + " does not exist"
	case errors.Is(err, fs.ErrPermission):
		return path + ": access denied"
	case errors.Is(err, textfile.ErrNotRegular), errors.Is(err, textfile.ErrTooLarge):
		return fmt.Sprintf("%s %v", path, pathErr.Err)
	}
	return fmt.Sprintf("%s: %v", path, pathErr.Err)
}

// SamePath reports whether a and b spell the same path. Links are not followed.
func SamePath(a, b string) bool {
	if a == "" || b == "" {
		return false
	}
	a, b = Abs(a), Abs(b)
	return a == b || runtime.GOOS == "windows" && strings.EqualFold(a, b)
}

// FaultOf is [answer.FaultOf], with the text of [Describe].
func FaultOf(err error) *answer.Fault {
	fault := answer.FaultOf(err)
	if fault != nil {
		fault.Text = Describe(err)
	}
	return fault
}

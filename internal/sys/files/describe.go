package files

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/sys/textfile"
)

// Describe returns an error's text for people. That of an [fs.PathError] starts with the whole path, leaves out
// the name of the system call, and is in English for the common causes. Other errors keep their text.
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

// FaultOf is [answer.FaultOf], with the text of [Describe].
func FaultOf(err error) *answer.Fault {
	fault := answer.FaultOf(err)
	if fault != nil {
		fault.Text = Describe(err)
	}
	return fault
}

// Package textfile reads small text files the way Windows tools save them:
// in UTF-8, or with a byte order mark in UTF-8 or UTF-16.
package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Read wraps these errors in an [fs.PathError].
var (
	ErrNotRegular = errors.New("is not a regular file")
	ErrTooLarge   = errors.New("is too large")
)

// Read returns the bytes of a regular file of at most limit bytes. It refuses
// anything else without reading it, so a pipe or a device cannot block it.
func Read(path string, limit int64) ([]byte, error) { return ReadWith(Open, path, limit) }

// ReadWith is Read with another way to open the file.
func ReadWith(open func(path string) (*os.File, error), path string, limit int64) ([]byte, error) {
	refuse := func(err error) ([]byte, error) {
		return nil, &fs.PathError{Op: "read", Path: path, Err: err}
	}
	f, err := open(path)
	if err != nil {
		// A socket, and on Windows a folder, cannot be opened at all.
		if info, statErr := os.Stat(path); statErr == nil && !info.Mode().IsRegular() {
			return refuse(ErrNotRegular)
		}
		return nil, err
	}
	defer f.Close()

	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return refuse(ErrNotRegular)
	}
	if info.Size() > limit {
		return refuse(tooLarge(limit))
	}
	// The file may be growing while it is read.
	data, err := io.ReadAll(io.LimitReader(f, limit+1))
	if err != nil {
		return nil, err
	}
	if int64(len(data)) > limit {
		return refuse(tooLarge(limit))
	}
	return data, nil
}

func tooLarge(limit int64) error {
	if limit%(1<<20) == 0 {
		return fmt.Errorf("%w: over %d MiB", ErrTooLarge, limit>>20)
	}
	return fmt.Errorf("%w: over %g KiB", ErrTooLarge, float64(limit)/(1<<10))
}

// Decode returns data as UTF-8 without a byte order mark, and the name of the
// encoding that it came in. The name is empty if data needed no change.
func Decode(data []byte) (text []byte, savedAs string) {
	text, _ = io.ReadAll(NewReader(bytes.NewReader(data))) // Bad input becomes U+FFFD, and is no error.
	switch {
	case bytes.Equal(text, data):
		return text, ""
	case bytes.HasPrefix(data, []byte("\ufeff")):
		return text, "UTF-8 with a byte order mark"
	}
	return text, "UTF-16"
}

// NewReader is Decode for a stream.
func NewReader(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// IsUnchanged reports whether a file has the same size, mode and time as before. It is false if either is nil.
func IsUnchanged(before, now os.FileInfo) bool {
	if before == nil || now == nil {
		return false
	}
	return before.Size() == now.Size() && before.Mode() == now.Mode() && before.ModTime().Equal(now.ModTime())
}

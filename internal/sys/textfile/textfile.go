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

// Errors that Read wraps in an [fs.PathError].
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
	size := info.Size()
	var data []byte
	if size <= limit {
		// The file may be growing while it is read.
		data, err = io.ReadAll(io.LimitReader(f, limit+1))
		if err != nil {
			return nil, err
		}
		size = int64(len(data))
	}
	if size > limit {
		return refuse(fmt.Errorf("%w: over %s", ErrTooLarge, bytesize(limit)))
	}
	return data, nil
}

func bytesize(n int64) string {
	if n%(1<<20) == 0 {
		return fmt.Sprintf("%d MiB", n>>20)
	}
	return fmt.Sprintf("%g KiB", float64(n)/(1<<10))
}

// Decode returns data as UTF-8 without a byte order mark, and the name of the
// encoding that it came in. The name is empty if data needed no change.
func Decode(data []byte) (text []byte, savedAs string) {
	text, _ = io.ReadAll(NewReader(bytes.NewReader(data))) // bad input becomes U+FFFD, and is no error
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

// IsUnchanged compares a file at two times. It is false if either is nil.
func IsUnchanged(before, now os.FileInfo) bool {
	return before != nil && now != nil &&
		before.Size() == now.Size() && before.Mode() == now.Mode() && before.ModTime().Equal(now.ModTime())
}

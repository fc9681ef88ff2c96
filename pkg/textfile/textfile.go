// Package textfile reads small text files the way Windows tools save them:
// with or without a byte order mark, in UTF-8, UTF-16 or UTF-32.
package textfile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

// Errors that Read wraps in an [fs.PathError].
var (
	ErrNotRegular = errors.New("is not a regular file")
	ErrTooLarge   = errors.New("is too large")
)

// Read returns the bytes of a regular file of at most limit bytes. It refuses
// anything else without reading it, so a pipe or a device cannot block it.
func Read(path string, limit int64) ([]byte, error) {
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

// Open opens a file for reading without keeping its owner from renaming or removing
// it, as [os.Open] does on Windows.
func Open(path string) (*os.File, error) { return open(path) }

func bytesize(n int64) string {
	switch {
	case n%(1<<20) == 0:
		return fmt.Sprintf("%d MiB", n>>20)
	case n%(1<<10) == 0:
		return fmt.Sprintf("%d KiB", n>>10)
	}
	return fmt.Sprintf("%d bytes", n)
}

// Decode returns data as UTF-8 without a byte order mark, and the name of the
// encoding that it came in. The name is empty if data needed no change.
func Decode(data []byte) (text []byte, savedAs string) {
	enc, savedAs := detect(data)
	if enc == nil {
		return data, ""
	}
	// These decoders put U+FFFD in place of bad input and never fail.
	text, _ = enc.NewDecoder().Bytes(data)
	return text, savedAs
}

// NewReader is Decode for a stream.
func NewReader(r io.Reader) io.Reader {
	buffered := bufio.NewReader(r)
	head, _ := buffered.Peek(4) // a shorter input is judged by what there is
	if enc, _ := detect(head); enc != nil {
		return enc.NewDecoder().Reader(buffered)
	}
	return buffered
}

// detect goes by the byte order mark. Without one it relies on the first
// character being ASCII, which leaves a zero byte beside it in UTF-16.
func detect(head []byte) (enc encoding.Encoding, name string) {
	starts := func(s string) bool { return bytes.HasPrefix(head, []byte(s)) }
	switch {
	case starts("\xef\xbb\xbf"):
		return unicode.UTF8BOM, "UTF-8 with a byte order mark"
	case starts("\xff\xfe\x00\x00"), starts("\x00\x00\xfe\xff"):
		return utf32.UTF32(utf32.LittleEndian, utf32.UseBOM), "UTF-32"
	case starts("\xff\xfe"), starts("\xfe\xff"), len(head) > 1 && head[0] != 0 && head[1] == 0:
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), "UTF-16"
	case len(head) > 1 && head[0] == 0 && head[1] != 0:
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), "UTF-16"
	}
	return nil, ""
}

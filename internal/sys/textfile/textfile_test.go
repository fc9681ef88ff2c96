package textfile

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"
)

func TestEncodings(t *testing.T) {
	for _, tc := range []struct{ name, data, want, savedAs string }{
		{"empty", "", "", ""},
		{"one byte", "a", "a", ""},
		{"UTF-8", "aé", "aé", ""},
		{"UTF-8 with a mark", "\xef\xbb\xbfaé", "aé", "UTF-8 with a byte order mark"},
		{"UTF-16LE with a mark", "\xff\xfea\x00\xe9\x00", "aé", "UTF-16"},
		{"UTF-16BE with a mark", "\xfe\xff\x00a\x00\xe9", "aé", "UTF-16"},
		{"UTF-16 cut in a character", "\xff\xfea\x00\xe9", "a\ufffd", "UTF-16"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			if got, savedAs := Decode([]byte(tc.data)); string(got) != tc.want || savedAs != tc.savedAs {
				t.Errorf("Decode(%q) = %q, %q; want %q, %q", tc.data, got, savedAs, tc.want, tc.savedAs)
			}
			if got, err := io.ReadAll(NewReader(iotest.OneByteReader(strings.NewReader(tc.data)))); string(got) != tc.want || err != nil {
				t.Errorf("NewReader(%q) gives %q, %v; want %q", tc.data, got, err, tc.want)
			}
		})
	}
}

func TestRead(t *testing.T) {
	dir := t.TempDir()
	file := filepath.Join(dir, "file")
	if err := os.WriteFile(file, []byte("12345"), 0o644); err != nil {
		t.Fatal(err)
	}
	if got, err := Read(file, 5); string(got) != "12345" || err != nil {
		t.Errorf("at the limit: %q, %v", got, err)
	}
	for _, tc := range []struct {
		name string
		path string
		want error
	}{
		{"too large", file, ErrTooLarge},
		{"a folder", dir, ErrNotRegular},
		{"a device", os.DevNull, ErrNotRegular},
		{"absent", file + "x", fs.ErrNotExist},
	} {
		t.Run(tc.name, func(t *testing.T) {
			if _, err := Read(tc.path, 4); !errors.Is(err, tc.want) || !strings.Contains(err.Error(), tc.path) {
				t.Errorf("Read(%s) = %v, want %v and the path", tc.path, err, tc.want)
			}
		})
	}
}

func TestAnOpenFileCanBeRenamedByItsOwner(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(file, nil, 0o644); err != nil {
		t.Fatal(err)
	}
	f, err := Open(file)
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	if err := os.Rename(file, file+".old"); err != nil {
		t.Error(err)
	}
}

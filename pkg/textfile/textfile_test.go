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
	for _, tc := range []struct{ data, want, savedAs string }{
		{"", "", ""},
		{"a", "a", ""},
		{"aé", "aé", ""},
		{"\xef\xbb\xbfaé", "aé", "UTF-8 with a byte order mark"},
		{"\xff\xfea\x00\xe9\x00", "aé", "UTF-16"},
		{"\xfe\xff\x00a\x00\xe9", "aé", "UTF-16"},
		{"a\x00\xe9\x00", "aé", "UTF-16"},
		{"\x00a\x00\xe9", "aé", "UTF-16"},
		{"\xff\xfea\x00\xe9", "a\ufffd", "UTF-16"},
		{"\xff\xfe\x00\x00a\x00\x00\x00", "a", "UTF-32"},
	} {
		if got, savedAs := Decode([]byte(tc.data)); string(got) != tc.want || savedAs != tc.savedAs {
			t.Errorf("Decode(%q) = %q, %q; want %q, %q", tc.data, got, savedAs, tc.want, tc.savedAs)
		}
		if got, err := io.ReadAll(NewReader(iotest.OneByteReader(strings.NewReader(tc.data)))); string(got) != tc.want || err != nil {
			t.Errorf("NewReader(%q) gives %q, %v; want %q", tc.data, got, err, tc.want)
		}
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
	for path, want := range map[string]error{file: ErrTooLarge, dir: ErrNotRegular, os.DevNull: ErrNotRegular, file + "x": fs.ErrNotExist} {
		if _, err := Read(path, 4); !errors.Is(err, want) || !strings.Contains(err.Error(), path) {
			t.Errorf("Read(%s) = %v, want %v and the path", path, err, want)
		}
	}
}

func TestAnOpenFileCanBeRenamedByItsOwner(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(file, nil, 0o644); err != nil {
		t.Fatal(err)
	}
	f, err := open(file)
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	if err := os.Rename(file, file+".old"); err != nil {
		t.Error(err)
	}
}

package delegate

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestConvert(t *testing.T) {
	for _, tc := range []struct{ result, from, to, want string }{
		{`{"cniVersion":"1.0.0","future":1}`, "1.0.0", "1.1.0", `{"cniVersion":"1.1.0","future":1}`},
		{`{"ip4":{"ip":"10.0.0.2/24"}}`, "0.2.0", "1.1.0", `{"cniVersion":"1.1.0","ips":[{"address":"10.0.0.2/24"}]}`},
		{`{"cniVersion":"1.1.0","ips":[{"address":"10.0.0.2/24"}]}`, "1.1.0", "0.4.0", `{"cniVersion":"0.4.0","ips":[{"version":"4","address":"10.0.0.2/24"}],"dns":{}}`},
	} {
		if got, err := Convert([]byte(tc.result), tc.from, tc.to); string(got) != tc.want || err != nil {
			t.Errorf("%s: got %s, %v", tc.result, got, err)
		}
	}
	for _, junk := range []string{"OK", "null", `{"cniVersion":"0.4.0","ips":[null]}`, `{"cniVersion":"0.4.0","interfaces":[null]}`} {
		if got, err := Convert([]byte(junk), "0.4.0", "1.1.0"); err == nil {
			t.Errorf("%s: got %s", junk, got)
		}
	}
}

func TestFind(t *testing.T) {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	program, err := os.ReadFile(self)
	if err != nil {
		t.Fatal(err)
	}
	dirs := []string{t.TempDir(), t.TempDir()}
	path := func(name string) string { return filepath.Join(dirs[1], name+extensions[0]) }
	if err := errors.Join(os.WriteFile(path("copy"), program, 0o755), os.WriteFile(path("real"), make([]byte, len(program)), 0o755), os.Mkdir(path("folder"), 0o755)); err != nil {
		t.Fatal(err)
	}
	if got, err := Find("real", dirs); got != path("real") || err != nil {
		t.Errorf("real: got %s, %v", got, err)
	}
	if _, err := Find("copy", dirs); !errors.Is(err, ErrSelf) {
		t.Errorf("copy: got %v", err)
	}
	if _, err := Find("folder", dirs); err == nil || !strings.Contains(err.Error(), dirs[0]) {
		t.Errorf("folder: got %v", err)
	}
}

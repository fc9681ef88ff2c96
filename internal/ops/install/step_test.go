package install

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/hnsgate/hnsgate/internal/ops/confdir"
	"github.com/hnsgate/hnsgate/internal/sys/textfile"
)

// Every pod reads our config, and Windows neither deletes nor replaces a file while it is open.
func TestAStepOutwaitsAReader(t *testing.T) {
	path := filepath.Join(t.TempDir(), confdir.OwnNames[0])
	for _, tc := range []struct {
		name string
		want string
		step Step
	}{
		{"removing", "", removal(path)},
		{"replacing", "new", writeConfig(path, []byte("new"), nil, path)},
	} {
		t.Run(tc.name, func(t *testing.T) {
			if err := os.WriteFile(path, []byte("old"), 0o600); err != nil {
				t.Fatal(err)
			}
			reader, err := textfile.Open(path)
			if err != nil {
				t.Fatal(err)
			}
			closed := make(chan error)
			time.AfterFunc(100*time.Millisecond, func() { closed <- reader.Close() })
			if err := tc.step.change(); err != nil {
				t.Errorf("%s: %v", tc.step.Description, err)
			}
			if err := <-closed; err != nil {
				t.Fatal(err)
			}
			if got, _ := os.ReadFile(path); string(got) != tc.want {
				t.Errorf("%s: it contains %q", tc.step.Description, got)
			}
		})
	}
}

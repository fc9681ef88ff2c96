package boot

import "testing"

func TestFileNameStaysInTheStateFolder(t *testing.T) {
	for _, tc := range []struct{ network, want string }{
		{"Calico", "boot-Calico.json"},
		{"../x", "boot-2e2e2f78.json"},
		{"a/b", "boot-612f62.json"},
	} {
		t.Run(tc.network, func(t *testing.T) {
			if got := fileName(tc.network); got != tc.want {
				t.Errorf("%s: got %s", tc.network, got)
			}
		})
	}
}

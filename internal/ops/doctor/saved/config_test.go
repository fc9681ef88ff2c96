package saved

import (
	"strings"
	"testing"
)

func TestAConfigKeepsOnlyTheValuesAtKnownPaths(t *testing.T) {
	const config = `{"name":"n","a":{"name":"S"},"readiness.source":"S","plugins":[{"type":"calico","pin":1234,"b":[["S"]],"mode":{"y":"S"},
		"ipam":{"subnet":"10.0.0.0/24","x":"S","source":"S","name":"S"},"readiness":{"source":"https://u:S@h/kept"}}]}`
	got := string(blanked("", []byte(config)))
	// Every secret above is S, or the number 1234.
	if strings.ContainsAny(got, "S3") {
		t.Errorf("a secret is left in %s", got)
	}
	for _, want := range []string{"10.0.0.0/24", "calico", "/kept"} {
		if !strings.Contains(got, want) {
			t.Errorf("%s is missing from %s", want, got)
		}
	}
}

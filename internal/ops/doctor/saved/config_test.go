package saved

import (
	"strings"
	"testing"
)

func TestAConfigKeepsOnlyTheValuesAtKnownPaths(t *testing.T) {
	const config = `{"name":"n","a":{"name":"S"},"readiness.source":"S","plugins":[{"type":"calico","pin":1234,"b":[["S"]],"mode":{"y":"S"},
		"ipam":{"subnet":"10.0.0.0/24","x":"S","source":"S","name":"S"},"readiness":{"source":"https://u:S@h/kept"}}]}`
	got := string(blanked("", []byte(config)))
	if strings.ContainsAny(got, "S3") || !strings.Contains(got, "10.0.0.0/24") || !strings.Contains(got, "calico") || !strings.Contains(got, "/kept") {
		t.Error(got)
	}
}

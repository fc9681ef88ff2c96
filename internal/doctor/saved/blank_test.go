package saved

import (
	"cmp"
	"strings"
	"testing"
)

func TestAConfigKeepsOnlyTheValuesAtKnownPaths(t *testing.T) {
	const config = `{"name":"n","a":{"name":"S"},"readiness.source":"S","plugins":[{"type":"calico","pin":1234,"b":[["S"]],"mode":{"y":"S"},
		"ipam":{"subnet":"10.0.0.0/24","x":"S","source":"S","name":"S"},"readiness":{"source":"https://u:S@h/kept"}}]}`
	got := string(newRedactor().config("", []byte(config)))
	if strings.ContainsAny(got, "S3") || !strings.Contains(got, "10.0.0.0/24") || !strings.Contains(got, "calico") || !strings.Contains(got, "/kept") {
		t.Error(got)
	}
}

func TestOurOwnQuotationsAreBlanked(t *testing.T) {
	if got := blankQuoted(`containerd's config has 'S' and "S" in it`); got != "containerd's config has [blank] in it" {
		t.Error(got)
	}
	if got := newRedactor().step(`write x, with {"timeout":"1s","token":"S"}`); got != `write x, with {"timeout":"1s","token":"[blank]"}` {
		t.Error(got)
	}
}

func TestAMessageLosesOnlyItsSecrets(t *testing.T) {
	r := newRedactor()
	r.config("", []byte(`{"log_level": "Info", "auth": {"password": "swordfish", "pin": 123456}}`))
	for _, tc := range []struct{ name, message, want string }{ // an empty want is the message itself
		{"Calico's token has expired", "error getting ClusterInformation: connection is unauthorized: Unauthorized", ""},
		{"the pool is full", "failed to allocate for range 0: no IP addresses available in range set: 10.42.2.1-10.42.2.254", ""},
		{"names", `error while hcn.GetNetworkByName(OVNKubernetesHybridOverlayNetwork): Network name "vxlan0" not found`, ""},
		{"a URL and a GUID", "Get https://h/apis/crd.projectcalico.org/v1/clusterinformations/default: ABCDEF00-0000-4000-8000-000000000001", ""},
		{"a password in a URL", `Get "https://u:hunter2@h/": dial tcp 192.0.2.1:6443`, `Get "https://u:[blank]@h/": dial tcp 192.0.2.1:6443`},
		{"values of a config", "invalid password=swordfish, 123456", "invalid password=[blank], [blank]"},
		{"a bearer token", "Bearer eyJhbGciOiJSUzI1NiJ9.eyJzdWIiOiJ4In0-abc_def-ghi.c2ln is refused", "Bearer [blank].[blank].c2ln is refused"},
		{"a bootstrap token", "token abcdef.0123456789abcdef", "token abcdef.[blank]"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			if got := r.message(tc.message); got != cmp.Or(tc.want, tc.message) {
				t.Errorf("got %s", got)
			}
		})
	}
}

package confdir

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hnsgate/hnsgate/internal/netconf"
	"github.com/hnsgate/hnsgate/internal/profile"
)

func TestFlaws(t *testing.T) {
	for _, tc := range []struct {
		name        string
		profile     profile.Profile
		entry, want string
	}{
		{"apiVersion 2", profile.Flannel, `{"delegate": {"type": "win-overlay", "apiVersion": 2}}`, ""},
		{"apiVersion outside the delegate", profile.Flannel, `{"apiVersion": 2, "delegate": {"type": "win-overlay"}}`, "win-overlay lacks"},
		{"the default delegate", profile.Flannel, `{}`, "win-bridge lacks"},
		{"sdnoverlay needs none", profile.Flannel, `{"delegate": {"type": "sdnoverlay"}}`, ""},
		{"gateOnly", profile.Flannel, `{"readiness": {"gateOnly": true}}`, ""},
		{"apiVersion 1", profile.Flannel, `{"apiVersion": 1, "readiness": {"plugin": "win-overlay"}}`, "win-overlay lacks"},
		{"Calico in lower case", profile.Calico, `{"name": "calico"}`, "the config is named calico, but the HNS network is Calico"},
		{"Calico", profile.Calico, `{"name": "Calico"}`, ""},
	} {
		t.Run(tc.name, func(t *testing.T) {
			conf, _ := netconf.Parse([]byte(tc.entry), tc.profile.Plugins[0])
			got := Flaws(conf, tc.profile.Needs(conf))
			if tc.want == "" && got != nil {
				t.Errorf("a good entry has the flaws %v", got)
			}
			if !strings.Contains(fmt.Sprint(got), tc.want) {
				t.Errorf("the flaws are %v, want %q", got, tc.want)
			}
		})
	}
}

package linux

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	gocni "github.com/containerd/go-cni"
	"github.com/flannel-io/flannel/pkg/ip"
	"github.com/flannel-io/flannel/pkg/subnet"

	"github.com/hnsgate/hnsgate/internal/ops/confdir"
	"github.com/hnsgate/hnsgate/pkg/subnetenv"
	"github.com/hnsgate/hnsgate/test/build"
)

func TestFilesThatFlannelWrites(t *testing.T) {
	cidr := func(s string) *net.IPNet {
		_, network, err := net.ParseCIDR(s)
		build.Must(t, err)
		return network
	}
	for _, tc := range []struct {
		name         string
		v4, v6, masq bool
		want         string
	}{
		{"IPv4", true, false, true, "[10.42.0.0/16] 10.42.2.1/24 [] invalid Prefix 1450 true"},
		{"dual stack", true, true, false, "[10.42.0.0/16] 10.42.2.1/24 [fd00:42::/56] fd00:42:0:2::1/64 1450 false"},
		{"IPv6", false, true, true, "[] invalid Prefix [fd00:42::/56] fd00:42:0:2::1/64 1450 true"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "subnet.env")
			config := &subnet.Config{EnableIPv4: tc.v4, EnableIPv6: tc.v6, Network: ip.FromIPNet(cidr("10.42.0.0/16")), IPv6Network: ip.FromIP6Net(cidr("fd00:42::/56"))}
			build.Must(t, subnet.WriteSubnetFile(path, config, tc.masq, ip.FromIPNet(cidr("10.42.2.0/24")), ip.FromIP6Net(cidr("fd00:42:0:2::/64")), 1450))
			written, err := os.ReadFile(path)
			build.Must(t, err)

			env, err := subnetenv.Load(path)
			got := fmt.Sprintln(env.IPv4.Networks, env.IPv4.Subnet, env.IPv6.Networks, env.IPv6.Subnet, env.MTU, env.IPMasq)
			if err != nil || got != tc.want+"\n" || env.Quirk != "" || env.String() != string(written) {
				t.Errorf("%q reads as %s, %v", written, got, err)
			}
		})
	}
}

func TestConfigsAreChosenAndLoadedAsGoCNIDoes(t *testing.T) {
	const single, list = `{"name": "NAME", "type": "x"}`, `{"name": "NAME", "plugins": [{"type": "x"}]}`
	for _, files := range []map[string]string{
		{"10-a.conflist": list, "9.conf": single},
		{"a.conf": single, "B.json": single},
		{"00.conflist": list, "0-nat.conf": single},
		{"0.CONF": single, "1.conf.tmp": single, "2.conf/x.conf": single, "3.conf": single},
		{"1.conf": "{", "2.conf": single},
		{"1.conf": "\ufeff" + single},
		{"1.conf": list},
		{"1.json": list},
		{"1.conflist": single},
		{"1.conf": `{"NAME": "upper", "Type": "x"}`},
		{"1.conflist": `{"Name": "n", "plugins": [{"type": "x"}]}`},
		{"1.conflist": `{"name": "n", "Plugins": [{"type": "x"}]}`},
		{"1.conflist": `{"name": "n", "plugins": []}`},
		{"1.conflist": `{"name": "n", "plugins": [{}]}`},
		{"1.conflist": `{"name": "n", "cniVersion": 1, "plugins": [{"type": "x"}]}`},
		{"1.conf": `{"name": "n", "type": "x", "capabilities": {"dns": "true"}}`},
		{},
	} {
		dir := t.TempDir()
		for name, content := range files {
			build.Must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
			build.Must(t, os.WriteFile(filepath.Join(dir, name), []byte(strings.Replace(content, `: "NAME"`, `: "of-`+name+`"`, 1)), 0o644))
		}
		var theirs, ours string
		if cni, err := gocni.New(gocni.WithPluginConfDir(dir), gocni.WithDefaultConf); err == nil {
			theirs = cni.GetConfig().Networks[0].Config.Name
		}
		if paths, _ := confdir.List(dir); len(paths) > 0 {
			if file, err := confdir.Load(paths[0]); err == nil && file.SavedAs == "" {
				ours = file.Top.Text("name")
			}
		}
		if ours != theirs {
			t.Errorf("%q: go-cni loads %q, and hnsgate thinks %q", files, theirs, ours)
		}
	}
}

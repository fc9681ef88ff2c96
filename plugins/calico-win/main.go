// Command calico-win holds a pod's ADD until Calico has built its HNS network in
// this boot, on the right adapter, and then runs calico.
package main

import (
	"os"

	"github.com/hnsgate/hnsgate/internal/cniplugin"
	"github.com/hnsgate/hnsgate/internal/host"
	"github.com/hnsgate/hnsgate/internal/ops/cli"
	"github.com/hnsgate/hnsgate/internal/profile"
)

func main() {
	if os.Getenv("CNI_COMMAND") != "" {
		os.Exit(cniplugin.Main(host.New(), profile.Calico))
	}
	os.Exit(cli.Main(host.New(), profile.Calico))
}

// Command flannel-win holds a pod's ADD until subnet.env is whole and its HNS
// network is bound to the right adapter, and then runs flannel.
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
		os.Exit(cniplugin.Main(host.New(), profile.Flannel))
	}
	os.Exit(cli.Main(host.New(), profile.Flannel))
}

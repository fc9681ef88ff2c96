// Command flannel-win holds a pod's ADD until subnet.env is whole and its HNS
// network is bound to the right adapter, and then runs flannel.
package main

import (
	"github.com/hnsgate/hnsgate/internal/cli"
	"github.com/hnsgate/hnsgate/internal/config"
)

func main() {
	cli.Main(config.Wrapper{
		Name:      "flannel-win",
		InstallAs: "flannel-win",
		Plugins:   []string{"flannel", "win-overlay", "win-bridge", "sdnoverlay", "sdnbridge"},
		Network:   "flannel.4096",
		Needs:     config.FlannelNeeds, // subnet-file, the HNS checks but boot, and endpoint on an L2Bridge
	})
}

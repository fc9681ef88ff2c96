// Command calico-win holds a pod's ADD until Calico has built its HNS network in
// this boot, on the right adapter, and then runs calico.
package main

import (
	"github.com/hnsgate/hnsgate/internal/cli"
	"github.com/hnsgate/hnsgate/internal/config"
)

func main() {
	cli.Main(config.Wrapper{
		Name:      "calico-win",
		InstallAs: "hnsgate-calico", // Calico's operator deletes calico*.exe each time it starts
		Plugins:   []string{"calico"},
		Network:   "Calico",
		Needs:     config.CalicoNeeds, // nodename, and the HNS checks but subnet
	})
}

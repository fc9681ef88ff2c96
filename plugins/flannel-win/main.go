// Command flannel-win holds a pod's ADD until subnet.env is whole and its HNS
// network is bound to the right adapter, and then runs flannel.
package main

import (
	"github.com/hnsgate/hnsgate/internal/cli"
	"github.com/hnsgate/hnsgate/internal/profile"
)

func main() { cli.Main(profile.Flannel) }

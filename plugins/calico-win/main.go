// Command calico-win holds a pod's ADD until Calico has built its HNS network in
// this boot, on the right adapter, and then runs calico.
package main

import (
	"github.com/hnsgate/hnsgate/internal/cli"
	"github.com/hnsgate/hnsgate/internal/profile"
)

func main() { cli.Main(profile.Calico) }

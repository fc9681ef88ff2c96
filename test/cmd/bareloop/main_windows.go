// Command bareloop asks HNS for a network as often as hnsgate does, and does
// nothing else. It is the least that polling can cost a Go program.
package main

import (
	"os"
	"runtime"
	"time"

	"github.com/Microsoft/hcsshim/hcn"

	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

func main() {
	runtime.GOMAXPROCS(1)
	for {
		time.Sleep(hnsready.Pause(0))
		_, _ = hcn.GetNetworkByName(os.Args[1]) // only the cost matters
	}
}

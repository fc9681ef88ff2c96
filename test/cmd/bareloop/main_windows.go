// Command bareloop makes the same query to HNS as often as hnsgate does, and does
// nothing else. It is the least that polling can cost a Go program.
package main

import (
	"runtime"
	"time"

	"github.com/Microsoft/hcsshim"

	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

func main() {
	runtime.GOMAXPROCS(1)
	for {
		time.Sleep(hnsready.Pause(0))
		_, _ = hcsshim.HNSListNetworkRequest("GET", "", "") // only the cost matters
	}
}

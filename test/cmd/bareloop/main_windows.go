// Command bareloop makes the same query to HNS as often as hnsgate does, and does
// nothing else. It is the least that polling can cost a Go program. With an
// argument it reads the table of addresses instead.
package main

import (
	"os"
	"runtime"
	"time"
	"unsafe"

	"github.com/Microsoft/hcsshim"
	"golang.org/x/sys/windows"

	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

func main() {
	runtime.GOMAXPROCS(1)
	for {
		time.Sleep(hnsready.Pause(0))
		if len(os.Args) > 1 {
			var table *windows.MibUnicastIpAddressTable
			if windows.GetUnicastIpAddressTable(windows.AF_INET, &table) == nil {
				windows.FreeMibTable(unsafe.Pointer(table))
			}
			continue
		}
		_, _ = hcsshim.HNSListNetworkRequest("GET", "", "") // only the cost matters
	}
}

// Command poller waits as other programs do, and then runs a plugin.
//
//	poller file PATH PLUGIN    looks for a file once a second, like Multus
//	poller hns NAME PLUGIN     looks at a network twice a second, like flanneld and Calico
//	poller                     the same for flannel, so that a config can name it
package main

import (
	"context"
	"log"
	"os"
	"os/exec"
	"time"

	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

func main() {
	if len(os.Args) == 1 {
		os.Args = append(os.Args, "hns", "flannel.4096", os.Getenv("CNI_PATH")+"/flannel")
	}
	interval, ready := time.Second, func() bool {
		_, err := os.Stat(os.Args[2])
		return err == nil
	}
	if os.Args[1] == "hns" {
		interval, ready = time.Second/2, func() bool {
			return hnsready.Look(context.Background(), hnsready.Want{Network: os.Args[2]}).Ready()
		}
	}
	for ticks := time.Tick(interval); !ready(); {
		<-ticks
	}
	cmd := exec.Command(os.Args[3])
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	if err := cmd.Run(); err != nil {
		log.Fatal(err)
	}
}

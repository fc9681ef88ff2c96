// Command poller waits as other programs do.
//
//	poller hns NAME PLUGIN   looks at a network once a second, and then runs a plugin
//	poller wait NAME         calls hnsready.Wait for an overlay and its host endpoint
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
	want := hnsready.Want{Network: os.Args[2]}
	if os.Args[1] == "wait" {
		want.EndpointOn = []hnsready.Type{hnsready.Overlay}
		hnsready.Wait(context.Background(), want)
		return
	}
	for ticks := time.Tick(time.Second); !hnsready.Look(context.Background(), want).Ready(); {
		<-ticks
	}
	cmd := exec.Command(os.Args[3])
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	if err := cmd.Run(); err != nil {
		log.Fatal(err)
	}
}

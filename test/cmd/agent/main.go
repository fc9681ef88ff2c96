// Command agent serves package agent on stdin and stdout.
package main

import (
	"io"
	"log"
	"net/rpc"
	"os"

	"github.com/hnsgate/hnsgate/test/agent"
)

func main() {
	if err := rpc.Register(new(agent.Agent)); err != nil {
		log.Fatal(err)
	}
	rpc.ServeConn(struct {
		io.Reader
		io.WriteCloser
	}{os.Stdin, os.Stdout})
}

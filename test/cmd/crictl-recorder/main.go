// Command crictl-recorder stands in for crictl on the simulated node. It appends its arguments to crictl.calls beside it.
package main

import (
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"
)

func main() {
	self, err := os.Executable()
	if err != nil {
		log.Fatal(err)
	}
	path := filepath.Join(filepath.Dir(self), "crictl.calls")
	before, _ := os.ReadFile(path) // there may be none
	if err := os.WriteFile(path, fmt.Appendln(before, strings.Join(os.Args[1:], " ")), 0o644); err != nil {
		log.Fatal(err)
	}
}

// Command recorder is the plugin that package recorder describes.
package main

import (
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"os"
	"os/exec"
	"slices"
	"time"

	"github.com/containernetworking/cni/pkg/types"
	types100 "github.com/containernetworking/cni/pkg/types/100"
	"github.com/containernetworking/cni/pkg/version"

	"github.com/hnsgate/hnsgate/test/recorder"
)

// hang ends by itself, so that a failed test leaves nothing behind for good.
const hang = 30 * time.Minute

func main() {
	if len(os.Args) > 1 {
		time.Sleep(hang)
		return
	}
	if err := run(); err != nil {
		if err := types.NewError(types.ErrInternal, err.Error(), "").Print(); err != nil {
			log.Print(err)
		}
		os.Exit(1)
	}
}

func run() error {
	call := recorder.Call{Verb: os.Getenv("CNI_COMMAND"), Container: os.Getenv("CNI_CONTAINERID"), Args: os.Getenv("CNI_ARGS"), Started: started()}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	stdin, err := io.ReadAll(os.Stdin)
	if err != nil {
		return err
	}
	var conf struct{ Name, CNIVersion, SubnetFile string }
	if err := json.Unmarshal(stdin, &conf); err != nil {
		return err
	}
	subnetEnv, _ := os.ReadFile(conf.SubnetFile)
	call.Stdin, call.SubnetEnv = string(stdin), string(subnetEnv)
	if err := recorder.Plugin(self).Record(call); err != nil {
		return err
	}

	script := recorder.Plugin(self).Script()
	if script.Versions == nil {
		script.Versions = []string{"0.1.0", "0.2.0", "0.3.0", "0.3.1", "0.4.0", "1.0.0"}
	}
	if flooded := map[string]*os.File{"stdout": os.Stdout, "stderr": os.Stderr}[script.Flood]; flooded != nil {
		for range 100 {
			_, _ = flooded.Write(make([]byte, 1e6)) // a closed pipe does not stop it
		}
	}
	switch {
	case call.Verb == "VERSION":
		return version.PluginSupports(script.Versions...).Encode(os.Stdout)
	case !slices.Contains(script.Versions, conf.CNIVersion):
		return fmt.Errorf("incompatible CNI version %s", conf.CNIVersion)
	case script.Hang:
		child := exec.Command(self, "child")
		child.Stdout = os.Stdout
		return child.Run()
	case script.Stdout != "" || script.ExitCode != 0:
		fmt.Fprint(os.Stderr, script.Stderr)
		fmt.Print(script.Stdout)
		os.Exit(script.ExitCode)
	case script.Attach:
		if err := attach(script, call, conf.Name); err != nil {
			return err
		}
	}
	if call.Verb != "ADD" {
		return nil
	}
	address := net.IPNet{IP: net.IPv4(10, 42, 2, 99), Mask: net.CIDRMask(24, 32)}
	return types.PrintResult(&types100.Result{CNIVersion: "1.0.0", IPs: []*types100.IPConfig{{Address: address}}}, conf.CNIVersion)
}

package main

import (
	"log"
	"time"

	"github.com/Microsoft/hcsshim/hcn"
	"golang.org/x/sys/windows"

	"github.com/hnsgate/hnsgate/test/recorder"
)

func started() time.Time {
	var created, unused windows.Filetime
	if err := windows.GetProcessTimes(windows.CurrentProcess(), &created, &unused, &unused, &unused); err != nil {
		log.Fatal(err)
	}
	return time.Unix(0, created.Nanoseconds())
}

// attach trusts whatever network has the name, as the real plugins do.
func attach(call recorder.Call, networkName string) error {
	name := call.Container + "_" + networkName
	switch call.Verb {
	case "ADD":
		network, err := hcn.GetNetworkByName(networkName)
		if err == nil {
			_, err = network.CreateEndpoint(&hcn.HostComputeEndpoint{Name: name})
		}
		return err
	case "DEL":
		if endpoint, err := hcn.GetEndpointByName(name); err == nil {
			return endpoint.Delete()
		}
	}
	return nil
}

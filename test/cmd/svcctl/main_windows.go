// Command svcctl does to hnsgate's service what an operator can, and Wine's sc.exe cannot.
package main

import (
	"fmt"
	"log"
	"os"
	"time"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/svc/mgr"

	"github.com/hnsgate/hnsgate/internal/sys/services"
)

func main() {
	if err := run(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func run(action string) error {
	manager, err := mgr.Connect()
	if err != nil {
		return err
	}
	service, err := manager.OpenService(services.OwnName)
	if err != nil {
		return err
	}
	switch action {
	case "stop":
		return services.Own.Stop()
	case "disable":
		return setStartType(service, mgr.StartDisabled)
	case "automatic":
		return setStartType(service, mgr.StartAutomatic)
	case "manual":
		return setStartType(service, mgr.StartManual)
	case "delete":
		return service.Delete()
	case "hold": // The Services console keeps its handle open like this.
		fmt.Println("holding")
		time.Sleep(time.Hour)
		return nil
	}
	return fmt.Errorf("unknown action %q", action)
}

func setStartType(service *mgr.Service, startType uint32) error {
	const same = windows.SERVICE_NO_CHANGE
	return windows.ChangeServiceConfig(service.Handle, same, startType, same, nil, nil, nil, nil, nil, nil, nil)
}

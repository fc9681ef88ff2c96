package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/svc"
	"golang.org/x/sys/windows/svc/mgr"

	"github.com/hnsgate/hnsgate/internal/sys/files"
	"github.com/hnsgate/hnsgate/internal/sys/services"
)

const (
	serviceName = "hnsgate"
	// serviceLimit is how long the service gets to start or to stop.
	serviceLimit = 30 * time.Second
)

// HasService is true where the watcher can run as a service.
const HasService = true

// serviceProgram is outside the bin folder, where only administrators can write.
func (in *Installer) serviceProgram() string {
	return filepath.Join(cmp.Or(os.Getenv("ProgramFiles"), `C:\Program Files`), serviceName, in.Profile.Name+exe)
}

// ServiceArgs returns the service's arguments, if it is registered and runs this one of the two binaries.
func (in *Installer) ServiceArgs() []string {
	if line := services.CommandLine(serviceName); line != nil && files.SamePath(line[0], in.serviceProgram()) {
		return line[1:]
	}
	return nil
}

// AddService extends the plan, so that the service runs this program with these arguments.
// An earlier one is stopped before all other changes, or it would undo them.
func (in *Installer) AddService(plan *Plan, self *Program, args []string) error {
	path := in.serviceProgram()
	line, have := append([]string{path}, args...), services.CommandLine(serviceName)
	if slices.Equal(have, line) && self.IsAt(path) {
		if !serviceIs(svc.Running) {
			plan.Steps = append(plan.Steps, startService)
		}
		return nil
	}
	if have != nil {
		plan.Steps = slices.Insert(plan.Steps, 0, stopService)
	}
	if !self.IsAt(path) {
		plan.Steps = slices.Concat(plan.Steps, removals([]string{path}), []Step{NewStep("write "+path, func() error {
			return cmp.Or(os.MkdirAll(filepath.Dir(path), 0o755), self.write(path).change())
		})})
	}
	register := NewStep(fmt.Sprintf("register the service %s, as %s", serviceName, windows.ComposeCommandLine(line)),
		func() error { return registerService(line) })
	plan.Steps = append(plan.Steps, register, startService)
	return nil
}

// PlanServiceRemoval plans the removal of the service and its copy of the program.
func (in *Installer) PlanServiceRemoval() (steps []Step) {
	if in.ServiceArgs() != nil {
		steps = []Step{stopService, NewStep("remove the service "+serviceName, func() error {
			return withService((*mgr.Service).Delete)
		})}
	}
	if path := in.serviceProgram(); exists(path) {
		steps = append(steps, NewStep("remove "+path, func() error {
			err := discard(path)
			_ = os.Remove(filepath.Dir(path)) // unless the other binary is in it
			return err
		}))
	}
	return steps
}

func withService(use func(*mgr.Service) error) error {
	manager, err := mgr.Connect()
	if err != nil {
		return err
	}
	defer func() { _ = manager.Disconnect() }()
	service, err := manager.OpenService(serviceName)
	if err != nil {
		return err
	}
	defer func() { _ = service.Close() }()
	return use(service)
}

func serviceIs(state svc.State) bool {
	var status svc.Status
	return withService(func(s *mgr.Service) (err error) {
		status, err = s.Query()
		return err
	}) == nil && status.State == state
}

// bringService asks for a state, and again until the service is in it: one that is
// in the middle of another change refuses.
func bringService(to svc.State, request func(*mgr.Service) error) (err error) {
	for began := time.Now(); !serviceIs(to); time.Sleep(100 * time.Millisecond) {
		if errors.Is(err, fs.ErrPermission) || time.Since(began) > serviceLimit {
			return cmp.Or(err, fmt.Errorf("it has not done so in %s", serviceLimit))
		}
		err = withService(request)
	}
	return nil
}

var startService = NewStep("start the service "+serviceName, func() error {
	return bringService(svc.Running, func(s *mgr.Service) error { return s.Start() })
})

var stopService = NewStep("stop the service "+serviceName, func() error {
	return bringService(svc.Stopped, func(s *mgr.Service) error {
		_, err := s.Control(svc.Stop)
		return err
	})
})

func registerService(line []string) error {
	config := mgr.Config{
		ServiceType: windows.SERVICE_WIN32_OWN_PROCESS, StartType: mgr.StartAutomatic, ErrorControl: mgr.ErrorNormal,
		BinaryPathName: windows.ComposeCommandLine(line), DisplayName: serviceName,
		Description: "Keeps the hnsgate CNI wrapper installed, and reports on the pod network.",
	}
	if services.CommandLine(serviceName) == nil {
		manager, err := mgr.Connect()
		if err != nil {
			return err
		}
		defer func() { _ = manager.Disconnect() }()
		service, err := manager.CreateService(serviceName, line[0], config, line[1:]...)
		if err != nil {
			return err
		}
		_ = service.Close()
	}
	return withService(func(s *mgr.Service) error {
		const forgetFailuresAfter = 24 * 60 * 60 // seconds
		err := windows.ChangeServiceConfig(s.Handle, config.ServiceType, config.StartType, config.ErrorControl,
			windows.StringToUTF16Ptr(config.BinaryPathName), nil, nil, nil, nil, nil, nil)
		// The last action repeats for every further failure.
		return cmp.Or(err, s.SetRecoveryActions([]mgr.RecoveryAction{{Type: mgr.ServiceRestart, Delay: 5 * time.Second}},
			forgetFailuresAfter))
	})
}

// RunService runs work as the service, until Windows asks it to stop.
func RunService(ctx context.Context, work func(context.Context)) error {
	return svc.Run(serviceName, serviceHandler(func(requests <-chan svc.ChangeRequest, status chan<- svc.Status) {
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		go func() {
			for request := range requests {
				if request.Cmd == svc.Stop || request.Cmd == svc.Shutdown {
					stop()
				}
			}
		}()
		status <- svc.Status{State: svc.Running, Accepts: svc.AcceptStop | svc.AcceptShutdown}
		work(ctx)
	}))
}

type serviceHandler func(<-chan svc.ChangeRequest, chan<- svc.Status)

func (h serviceHandler) Execute(_ []string, in <-chan svc.ChangeRequest, status chan<- svc.Status) (bool, uint32) {
	h(in, status)
	return false, 0
}

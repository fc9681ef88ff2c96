package services

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/registry"
	"golang.org/x/sys/windows/svc"
	"golang.org/x/sys/windows/svc/mgr"
)

const root = `SYSTEM\CurrentControlSet\Services`

// texts returns the values of a key below root. One that is absent is empty.
func texts(path string, names ...string) []string {
	values := make([]string, len(names))
	key, err := registry.OpenKey(registry.LOCAL_MACHINE, root+`\`+path, registry.QUERY_VALUE)
	if err != nil {
		return values
	}
	defer key.Close()
	for i, name := range names {
		if number, _, err := key.GetIntegerValue(name); err == nil {
			values[i] = fmt.Sprint(number)
		} else if value, _, err := key.GetStringValue(name); err == nil {
			values[i], _ = registry.ExpandString(value)
		}
	}
	return values
}

// CommandLine returns the program and arguments of a service, or nil if none has the name.
func CommandLine(name string) []string { return split(texts(name, "ImagePath")[0]) }

func split(line string) []string {
	// The service manager takes a path with spaces and without quotes.
	if end := strings.Index(strings.ToLower(line), ".exe"); end >= 0 && end+len(".exe") <= len(line) && line[0] != '"' {
		line = `"` + line[:end+len(".exe")] + `"` + line[end+len(".exe"):]
	}
	if args, _ := windows.DecomposeCommandLine(line); len(args) > 0 {
		return args
	}
	return nil
}

// Services returns all of them.
func (Registry) Services() (all []Service) {
	key, err := registry.OpenKey(registry.LOCAL_MACHINE, root, registry.ENUMERATE_SUB_KEYS)
	if err != nil {
		return nil
	}
	defer key.Close()
	names, _ := key.ReadSubKeyNames(0) // it returns what it has got
	for _, name := range names {
		own := texts(name, "ImagePath", "Start")
		s := Service{Name: name, Args: split(own[0])}
		if s.Args == nil || own[1] == fmt.Sprint(windows.SERVICE_DISABLED) {
			continue
		}
		nssm := texts(name+`\Parameters`, "Application", "AppParameters", "AppDirectory", "AppStderr", "AppStdout")
		if nssm[0] != "" {
			s.Args = split(`"` + nssm[0] + `" ` + nssm[1])
		}
		s.Dir, s.Logs = nssm[2], slices.DeleteFunc(nssm[3:], func(path string) bool { return path == "" })
		all = append(all, s)
	}
	return all
}

// serviceLimit is how long the service gets to start or to stop.
const serviceLimit = 30 * time.Second

// Own is this machine's.
var Own Controller = own{}

type own struct{}

func (own) CommandLine() []string { return CommandLine(OwnName) }
func (own) IsRunning() bool       { return serviceIs(svc.Running) }
func (own) Delete() error         { return withService((*mgr.Service).Delete) }

func withService(use func(*mgr.Service) error) error {
	manager, err := mgr.Connect()
	if err != nil {
		return err
	}
	defer func() { _ = manager.Disconnect() }()
	service, err := manager.OpenService(OwnName)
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

func (own) Start() error {
	return bringService(svc.Running, func(s *mgr.Service) error { return s.Start() })
}

func (own) Stop() error {
	return bringService(svc.Stopped, func(s *mgr.Service) error {
		_, err := s.Control(svc.Stop)
		return err
	})
}

func (own) Register(line []string) error {
	config := mgr.Config{
		ServiceType: windows.SERVICE_WIN32_OWN_PROCESS, StartType: mgr.StartAutomatic, ErrorControl: mgr.ErrorNormal,
		BinaryPathName: windows.ComposeCommandLine(line), DisplayName: OwnName,
		Description: "Keeps the hnsgate CNI wrapper installed, and reports on the pod network.",
	}
	if CommandLine(OwnName) == nil {
		manager, err := mgr.Connect()
		if err != nil {
			return err
		}
		defer func() { _ = manager.Disconnect() }()
		service, err := manager.CreateService(OwnName, line[0], config, line[1:]...)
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

// Run runs work as the service, until Windows asks it to stop.
func Run(ctx context.Context, work func(context.Context)) error {
	return svc.Run(OwnName, serviceHandler(func(requests <-chan svc.ChangeRequest, status chan<- svc.Status) {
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

package services

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/svc"
	"golang.org/x/sys/windows/svc/mgr"
)

const (
	// changeLimit is how long the service gets to start or to stop.
	changeLimit = 30 * time.Second
	// deletionLimit is how long a stopped service that is marked for deletion gets to disappear.
	deletionLimit = 2 * time.Second
	pollInterval  = 100 * time.Millisecond
	// restartDelay is how long Windows waits before it starts a service again that has died.
	restartDelay = 5 * time.Second
	// forgetFailuresAfter is in seconds.
	forgetFailuresAfter = 24 * 60 * 60
)

var errMarked = errors.New("it is marked for deletion: close the Services console and any other program " +
	"that has it open, or reboot, and then run install again")

// Own controls hnsgate's service on this machine.
var Own Controller = own{}

type own struct{}

func (own) CommandLine() []string { return CommandLine(OwnName) }

func (own) StartsAtBoot() bool {
	return number(OwnName, "Start") == windows.SERVICE_AUTO_START && !isMarkedForDeletion()
}

func (own) IsRunning() bool {
	state, err := queryState()
	return err == nil && state == svc.Running
}

func (own) Start() error {
	return changeState(svc.Stopped, svc.Running, func(s *mgr.Service) error { return s.Start() })
}

func (own) Stop() error {
	err := changeState(svc.Running, svc.Stopped, func(s *mgr.Service) error {
		_, err := s.Control(svc.Stop)
		return err
	})
	if isAbsent(err) {
		return nil
	}
	return err
}

func (own) Delete() error {
	err := withService((*mgr.Service).Delete)
	if isAbsent(err) || errors.Is(err, windows.ERROR_SERVICE_MARKED_FOR_DELETE) {
		return nil
	}
	return err
}

func (own) Register(commandLine []string) error {
	if err := awaitDeletion(); err != nil {
		return err
	}
	config := mgr.Config{
		ServiceType:    windows.SERVICE_WIN32_OWN_PROCESS,
		StartType:      mgr.StartAutomatic,
		ErrorControl:   mgr.ErrorNormal,
		BinaryPathName: windows.ComposeCommandLine(commandLine),
		DisplayName:    OwnName,
		Description:    "Keeps the hnsgate CNI wrapper installed, and reports on the pod network.",
	}
	if CommandLine(OwnName) == nil {
		if err := create(commandLine, config); err != nil {
			return err
		}
	}
	return withService(func(s *mgr.Service) error {
		err := windows.ChangeServiceConfig(s.Handle, config.ServiceType, config.StartType, config.ErrorControl,
			windows.StringToUTF16Ptr(config.BinaryPathName), nil, nil, nil, nil, nil, nil)
		if err != nil {
			return err
		}
		// Windows repeats the last action for every further failure.
		actions := []mgr.RecoveryAction{{Type: mgr.ServiceRestart, Delay: restartDelay}}
		return s.SetRecoveryActions(actions, forgetFailuresAfter)
	})
}

func create(commandLine []string, config mgr.Config) error {
	return withManager(func(manager *mgr.Mgr) error {
		service, err := manager.CreateService(OwnName, commandLine[0], config, commandLine[1:]...)
		if err != nil {
			return err
		}
		return service.Close()
	})
}

// isMarkedForDeletion reports whether the service has been deleted, but is still running or open somewhere.
// No query shows that. Windows only refuses to change such a service, so this asks for a change of nothing.
func isMarkedForDeletion() bool {
	const same = windows.SERVICE_NO_CHANGE
	err := withService(func(s *mgr.Service) error {
		return windows.ChangeServiceConfig(s.Handle, same, same, same, nil, nil, nil, nil, nil, nil, nil)
	})
	return errors.Is(err, windows.ERROR_SERVICE_MARKED_FOR_DELETE)
}

// awaitDeletion returns nil once the service is not marked for deletion, whether or not it exists.
func awaitDeletion() error {
	deadline := time.Now().Add(deletionLimit)
	for isMarkedForDeletion() {
		if time.Now().After(deadline) {
			return errMarked
		}
		time.Sleep(pollInterval)
	}
	return nil
}

// changeState waits until the service is in the state to. It makes the request only while the service is in the
// state from, because one that is in the middle of a change refuses it, or does not answer.
func changeState(from, to svc.State, request func(*mgr.Service) error) error {
	deadline := time.Now().Add(changeLimit)
	var refusal error
	for {
		state, err := queryState()
		switch {
		case err != nil:
			return err
		case state == to:
			return nil
		case isFinal(refusal):
			return refusal
		case time.Now().After(deadline):
			// The last refusal, if there was one, says more than the timeout.
			return cmp.Or(refusal, fmt.Errorf("it has not done so in %s", changeLimit))
		}
		if state == from {
			refusal = withService(request)
		}
		time.Sleep(pollInterval)
	}
}

// isFinal reports whether a request that was refused with this error would be refused again.
func isFinal(err error) bool {
	return errors.Is(err, fs.ErrPermission) ||
		errors.Is(err, windows.ERROR_SERVICE_DISABLED) ||
		errors.Is(err, windows.ERROR_SERVICE_MARKED_FOR_DELETE)
}

func isAbsent(err error) bool { return errors.Is(err, windows.ERROR_SERVICE_DOES_NOT_EXIST) }

func queryState() (svc.State, error) {
	var status svc.Status
	err := withService(func(s *mgr.Service) (err error) {
		status, err = s.Query()
		return err
	})
	return status.State, err
}

// withService keeps the service open only while use runs, since an open handle delays its deletion.
func withService(use func(*mgr.Service) error) error {
	return withManager(func(manager *mgr.Mgr) error {
		service, err := manager.OpenService(OwnName)
		if err != nil {
			return err
		}
		defer func() { _ = service.Close() }() // Closing a valid handle cannot fail.
		return use(service)
	})
}

func withManager(use func(*mgr.Mgr) error) error {
	manager, err := mgr.Connect()
	if err != nil {
		return err
	}
	defer func() { _ = manager.Disconnect() }() // Closing a valid handle cannot fail.
	return use(manager)
}

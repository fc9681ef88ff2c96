package install

import (
	"errors"
	"path/filepath"
	"slices"

	"github.com/hnsgate/hnsgate/internal/sys/files"
	"github.com/hnsgate/hnsgate/internal/sys/services"
)

// ServiceCommand is the one argument with which the service is started.
const ServiceCommand = "service"

// serviceProgram returns the path of the service's binary. It is outside the bin folder, which an upgrade of the
// distribution may empty.
func (in *Installer) serviceProgram() string {
	return filepath.Join(in.Machine.SettingsDir(), in.Profile.Name+exe)
}

// ownService returns the service's command line, or nil if it is not registered or runs hnsgate's other binary.
func (in *Installer) ownService() []string {
	if in.Service == nil {
		return nil
	}
	line := in.Service.CommandLine()
	if line == nil || !files.SamePath(line[0], in.serviceProgram()) {
		return nil
	}
	return line
}

// PlanService plans that the service runs this program, or is gone, as the settings say.
// The plan stops the service at most once, and starts it again even if a step fails.
func (in *Installer) PlanService() Plan {
	if in.Service == nil || !in.Settings.HasService() {
		return Plan{Steps: in.serviceRemoval()}
	}
	path := in.serviceProgram()
	line := []string{path, ServiceCommand}
	isCurrent := in.Self.IsAt(path)
	isRegistered := slices.Equal(in.Service.CommandLine(), line) && in.Service.StartsAtBoot()

	steps := append(in.settingsHandover(), in.Self.steps(path, in.stopServiceAnd)...)
	if !isRegistered {
		steps = append(steps, newStep("register the service "+services.OwnName+", as "+path, func() error {
			return in.stopServiceAnd(func() error { return in.Service.Register(line) })
		}))
	}
	for i := range steps {
		steps[i].ifFailed = in.startEarlierService
	}
	if !isCurrent || !isRegistered || !in.Service.IsRunning() {
		steps = append(steps, in.serviceStart())
	}
	return Plan{Steps: steps}
}

// stopServiceAnd makes a change that needs the service to be stopped. A later step starts it again.
func (in *Installer) stopServiceAnd(change func() error) error {
	if err := in.Service.Stop(); err != nil {
		return err
	}
	return change()
}

// startEarlierService returns the steps after a failed upgrade, which ends the plan. An earlier build is better than
// no watcher.
func (in *Installer) startEarlierService() (instead []Step, goOn bool) {
	if in.Service.CommandLine() == nil || in.Service.IsRunning() {
		return nil, false
	}
	return []Step{in.serviceStart()}, false
}

func (in *Installer) serviceStart() Step {
	return newStep("start the service "+services.OwnName, in.Service.Start)
}

// serviceRemoval returns the steps that remove the service and its binary.
func (in *Installer) serviceRemoval() []Step {
	var steps []Step
	if in.ownService() != nil {
		steps = append(steps, newStep("remove the service "+services.OwnName, func() error {
			// A service that will not stop is deleted all the same, so that it is gone after a reboot.
			stopErr := in.Service.Stop()
			deleteErr := in.Service.Delete()
			return errors.Join(stopErr, deleteErr)
		}))
	}
	return append(steps, removals([]string{in.serviceProgram()})...)
}

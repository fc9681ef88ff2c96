package install

import (
	"cmp"
	"path/filepath"
	"slices"

	"github.com/hnsgate/hnsgate/internal/sys/files"
	"github.com/hnsgate/hnsgate/internal/sys/services"
)

// ServiceCommand is the one argument with which the service is started.
const ServiceCommand = "service"

// serviceProgram is outside the bin folder, which an upgrade of the distribution may empty.
func (in *Installer) serviceProgram() string {
	return filepath.Join(in.Machine.SettingsDir(), in.Profile.Name+exe)
}

// ownService returns the service's command line, if it is registered and runs this one of the two binaries.
func (in *Installer) ownService() []string {
	if in.Service == nil {
		return nil
	} else if line := in.Service.CommandLine(); line != nil && files.SamePath(line[0], in.serviceProgram()) {
		return line
	}
	return nil
}

// PlanService plans that the service runs this program, or is gone, as the settings say.
// The step that stops it also starts it again, whatever happens in between.
func (in *Installer) PlanService() (plan Plan) {
	s, path := in.Service, in.serviceProgram()
	if s == nil || !in.Settings.HasService() {
		return Plan{Steps: in.serviceRemoval()}
	}
	whileStopped := func(change func() error) error {
		if s.CommandLine() == nil {
			return change()
		}
		err := s.Stop()
		if err == nil {
			err = change()
		}
		return cmp.Or(err, s.Start())
	}
	plan.Steps = in.Self.steps(path, whileStopped)
	if line := []string{path, ServiceCommand}; !slices.Equal(s.CommandLine(), line) {
		plan.Steps = append(plan.Steps, newStep("register the service "+services.OwnName+", as "+path, func() error {
			return whileStopped(func() error { return s.Register(line) })
		}))
	}
	start := []Step{newStep("start the service "+services.OwnName, s.Start)}
	if s.IsRunning() {
		return plan
	}
	for i := 0; i < len(plan.Steps) && s.CommandLine() != nil; i++ {
		plan.Steps[i].ifFailed = func() ([]Step, bool) { return start, false } // an earlier build is better than none
	}
	return Plan{Steps: append(plan.Steps, start...)}
}

func (in *Installer) serviceRemoval() (steps []Step) {
	if in.ownService() != nil {
		steps = []Step{newStep("remove the service "+services.OwnName, func() error {
			return cmp.Or(in.Service.Stop(), in.Service.Delete())
		})}
	}
	return append(steps, removals([]string{in.serviceProgram()})...)
}

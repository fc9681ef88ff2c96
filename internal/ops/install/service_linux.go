package install

import (
	"context"
	"errors"
)

// HasService is false: only Windows has the service.
const HasService = false

// AddService fails.
func (*Installer) AddService(*Plan, *Program, []string) error {
	return errors.New("--service is for Windows; run install --watch under your init system")
}

// PlanServiceRemoval has nothing to do.
func (*Installer) PlanServiceRemoval() []Step { return nil }

// RunService fails.
func RunService(context.Context, func(context.Context)) error { return errors.ErrUnsupported }

// ServiceArgs is nil: there is no service.
func (*Installer) ServiceArgs() []string { return nil }

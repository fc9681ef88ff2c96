package services

import (
	"context"
	"errors"
)

// CommandLine returns nil, because Linux has no Windows services.
func CommandLine(string) []string { return nil }

// Services returns nil, because Linux has no Windows services.
func (Registry) Services() []Service { return nil }

// Own is nil on Linux, where the watcher runs under the init system.
var Own Controller

// Run returns an error, because only Windows runs the watcher as a service.
func Run(context.Context, func(context.Context)) error { return errors.ErrUnsupported }

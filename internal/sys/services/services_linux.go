package services

import (
	"context"
	"errors"
)

// CommandLine is nil.
func CommandLine(string) []string { return nil }

// Services is nil.
func (Registry) Services() []Service { return nil }

// Own is nil.
var Own Controller

// Run fails.
func Run(context.Context, func(context.Context)) error { return errors.ErrUnsupported }

// Package services reads how Windows services are registered, which only administrators can change, and controls ours.
package services

import (
	"slices"
	"strings"
)

// Registry lists this machine's services. On Linux it is empty.
type Registry struct{}

// Service is a registered service that is not disabled.
type Service struct {
	Name string
	// Args are its program and that program's arguments. Under nssm they are those of the program that nssm runs.
	Args []string
	// Dir is its current folder, if nssm sets one.
	Dir string
	// Logs are the files to which nssm sends its output.
	Logs []string
}

// Flag returns the last value that a command line gives one of the flags, or "". It takes every spelling that klog
// and pflag do.
func Flag(args []string, names ...string) string {
	var value string
	for i, arg := range args {
		key, joinedValue, isJoined := strings.Cut(arg, "=")
		name := strings.ReplaceAll(strings.TrimLeft(key, "-"), "_", "-")
		if !strings.HasPrefix(key, "-") || !slices.Contains(names, name) {
			continue
		}
		if isJoined {
			value = joinedValue
		} else if i+1 < len(args) {
			value = args[i+1]
		}
	}
	return value
}

// OwnName is the name of hnsgate's service.
const OwnName = "hnsgate"

// Controller controls hnsgate's service.
type Controller interface {
	// CommandLine returns the service's program and arguments, or nil if it is not registered.
	CommandLine() []string
	// StartsAtBoot reports whether the service is registered to start by itself, and is not marked for deletion.
	StartsAtBoot() bool
	// IsRunning reports whether the service has started, and has not begun to stop.
	IsRunning() bool
	// Register makes Windows run this command line at boot, and again after a failure.
	Register(commandLine []string) error
	// Start returns once the service is running.
	Start() error
	// Stop returns once the service has stopped. It is no error if there is no service.
	Stop() error
	// Delete marks the service for deletion. It is no error if there is no service.
	Delete() error
}

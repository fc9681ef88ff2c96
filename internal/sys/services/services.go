// Package services reads how Windows services are registered, which only administrators can change, and controls ours.
package services

import (
	"slices"
	"strings"
)

// Registry is this machine's. Off Windows it is empty.
type Registry struct{}

// Service is one that is not disabled.
type Service struct {
	Name string
	Args []string // its program and that one's arguments; under nssm, those of the program that nssm runs
	Dir  string   // its current folder, if nssm sets one
	Logs []string // the files to which nssm sends its output
}

// Flag returns the last value that a command line gives one of the flags, or "". It takes every spelling that klog
// and pflag do.
func Flag(args []string, names ...string) (value string) {
	for i, arg := range args {
		key, joined, isJoined := strings.Cut(arg, "=")
		name := strings.ReplaceAll(strings.TrimLeft(key, "-"), "_", "-")
		switch {
		case !strings.HasPrefix(key, "-") || !slices.Contains(names, name):
		case isJoined:
			value = joined
		case i+1 < len(args):
			value = args[i+1]
		}
	}
	return value
}

// OwnName is that of hnsgate's service.
const OwnName = "hnsgate"

// Controller controls that service. Start and Stop return once it is in that state.
type Controller interface {
	CommandLine() []string // nil if it is not registered
	IsRunning() bool
	Register(commandLine []string) error
	Start() error
	Stop() error
	Delete() error
}

package containerd

import (
	"github.com/hnsgate/hnsgate/internal/sys/process"
	"github.com/hnsgate/hnsgate/internal/sys/services"
)

// launch is a sign that a program is in use, with its command line if that is known.
type launch struct {
	evidence evidence
	args     []string
}

// launches returns one for each process of this name, and then one for the service of this name.
func launches(processes []process.Process, name string) []launch {
	var found []launch
	for _, p := range processes {
		if p.Name == name && !p.IsUnknown {
			found = append(found, launch{evidence: running, args: p.Args})
		}
	}
	if args := services.CommandLine(name); args != nil {
		found = append(found, launch{evidence: registered, args: args})
	}
	return found
}

// program returns the first word of the command line, or "".
func (l launch) program() string {
	if len(l.args) == 0 {
		return ""
	}
	return l.args[0]
}

// config returns the config file that the program was given, or "".
func (l launch) config() string { return services.Flag(l.args, "config", "c") }

package process

import (
	"strings"
	"time"
)

// Process is a running program.
type Process struct {
	PID int
	// Name is in lower case, and has no .exe.
	Name string
	// Started is known only on Windows.
	Started time.Time `json:",omitzero"`
	// IsUnknown is true if the process cannot be opened. It may then be what its name says, or anybody's.
	IsUnknown bool `json:",omitzero"`
	// Args has the program's path and then its arguments, or is empty if they cannot be read.
	// If only the path cannot be read, Name stands in for it.
	Args []string `json:",omitzero"`
	// Dir is the current folder, or is empty if that cannot be read.
	Dir string `json:"-"`
}

// Lister lists the programs of these names, as [IsOneOf] takes them. It leaves out all that are known not to run
// with an administrator's rights on the host, since anybody can give a program any name.
type Lister interface {
	Processes(names ...string) ([]Process, error)
}

// IsOneOf reports whether a program has one of the names. A * at the end of one stands for any rest.
func IsOneOf(program string, names []string) bool {
	for _, name := range names {
		start, isPrefix := strings.CutSuffix(name, "*")
		if start == "" {
			continue
		}
		if program == start || isPrefix && strings.HasPrefix(program, start) {
			return true
		}
	}
	return false
}

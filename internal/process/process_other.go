//go:build !linux && !windows

package process

import "os/exec"

// tether does nothing. Only the public packages are built for these systems.
func tether(*exec.Cmd) (release func()) { return func() {} }

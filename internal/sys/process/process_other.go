//go:build !linux && !windows

package process

import "os/exec"

// tether does nothing. Only the public packages build here, and they start no program.
func tether(*exec.Cmd) (release func()) { return func() {} }

package agent

import (
	"errors"
	"os/exec"
)

func dropRights(*exec.Cmd) error { return errors.ErrUnsupported }

package agent

import (
	"os/exec"
	"syscall"

	"github.com/hnsgate/hnsgate/test/token"
)

func dropRights(cmd *exec.Cmd) error {
	user, err := token.WithoutAdministrators()
	cmd.SysProcAttr = &syscall.SysProcAttr{Token: syscall.Token(user)}
	return err
}

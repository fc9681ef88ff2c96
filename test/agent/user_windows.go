package agent

import (
	"os/exec"
	"syscall"

	"golang.org/x/sys/windows"

	"github.com/hnsgate/hnsgate/test/token"
)

func dropRights(cmd *exec.Cmd) error {
	user, err := token.Without(windows.WinBuiltinAdministratorsSid)
	cmd.SysProcAttr = &syscall.SysProcAttr{Token: syscall.Token(user)}
	return err
}

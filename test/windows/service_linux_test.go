package windows

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hnsgate/hnsgate/test/agent"
	"github.com/hnsgate/hnsgate/test/build"
	"github.com/hnsgate/hnsgate/test/node"
)

func changeService(t *testing.T, s node.Site, action string) {
	t.Helper()
	exits(t, s.Run(`C:\svcctl.exe`, action), 0)
}

func awaitService(t *testing.T, s node.Site) {
	t.Helper()
	build.Eventually(t, "the service runs", func() bool { return strings.Contains(unwrapLines(doctor(s)).Stdout, "ok follows") })
}

func TestInstallMendsAServiceThatWouldNotStartAtBoot(t *testing.T) {
	s := deploy(t, node.RKE2Flannel)
	s.Put("svcctl", `C:\svcctl.exe`)
	install(t, s, "--service")
	for _, actions := range []string{"stop disable", "disable", "manual", "delete"} {
		for action := range strings.FieldsSeq(actions) {
			changeService(t, s, action)
		}
		exits(t, s.Run(tool(s), "install"), 0, "done: register the service", "done: start the service")
		exits(t, s.Run(tool(s), "install"), 0, "nothing to change")
	}
	s.Reboot()
	awaitService(t, s)
}

func TestAServiceThatStaysMarkedForDeletion(t *testing.T) {
	s := deploy(t, node.RKE2Flannel)
	s.Put("svcctl", `C:\svcctl.exe`)
	install(t, s, "--service")
	console := s.Start(agent.Command{Args: []string{`C:\svcctl.exe`, "hold"}})
	says(t, console, "holding")
	changeService(t, s, "delete")

	exits(t, s.Run(tool(s), "install"), 1, "it is marked for deletion: close the Services console")
	exits(t, s.Run(tool(s), "install", "--observe"), 0, "it is marked for deletion", "no pod is held")
	exits(t, s.Run(tool(s), "uninstall"), 0, "remove "+settingsFile)

	console.Kill()
	exits(t, s.Run(tool(s), "install"), 0, "done: start the service")
	awaitService(t, s)
}

// Wine shows each of our files as the user's own, and ignores a change of owner. So the folder is given to somebody
// else from outside, as install gives it to the Administrators on Windows.
func TestASettingsFileThatOneAdministratorOwns(t *testing.T) {
	s := deploy(t, node.RKE2Flannel)
	s.BringUp()
	install(t, s, "--service")
	awaitService(t, s)
	exits(t, unwrapLines(doctor(s)), 0, "ok settings")

	const nobody = 65534
	folder := filepath.Dir(s.Path(settingsFile))
	build.Must(t, os.Chmod(folder, 0o777))
	build.Must(t, os.Chown(folder, nobody, nobody))
	exits(t, unwrapLines(doctor(s)), 1, "fail settings", "belongs to your own account, so the service refuses it")
	exits(t, s.Run(tool(s), "install"), 0, "done: give "+settingsFile+" to the Administrators")
}

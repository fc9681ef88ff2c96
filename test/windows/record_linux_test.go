package windows

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hnsgate/hnsgate/test/build"
	"github.com/hnsgate/hnsgate/test/node"
)

func TestTheServiceGoesOnWithBrokenSettingsAndABrokenRuntimeConfig(t *testing.T) {
	// Nothing but config.toml names these folders.
	d := node.Operator
	d.Conf = `C:\site\conf`
	d.Bin = `C:\site\bin`
	s := deploy(t, d)
	s.Write(containerdConfig, cniSection(fmt.Sprintf("conf_dir = '%s'\nbin_dir = '%s'\n", s.Conf, s.Bin)))
	s.BringUp()
	exits(t, s.Run(tool(s), "install", "--service", "--interface", "Ether*"), 0)

	broken := strings.Replace(s.Read(settingsFile), "\n}", ",\n}", 1)
	s.Write(settingsFile, broken)
	s.Write(containerdConfig, "version = [")
	s.Remove(installed(s))
	build.Eventually(t, "the service restores the binary", func() bool { return s.Read(installed(s)) != "" })
	getsAddress(t, s.Call("ADD", "web"))
	exits(t, unwrapLines(doctor(s)), 1, "fail settings", "settings.json: line ", "warn folders")

	exits(t, s.Run(tool(s), "install", "--observe"), 0, "no pod is held")
	contains(t, s.Read(s.Conf+ours), `"onTimeout": "delegate"`, "Ether*")
	if kept := s.Read(settingsFile + ".broken"); kept != broken {
		t.Errorf("the broken settings are kept as %q", kept)
	}

	s.Write(containerdConfig, cniSection(`conf_dir = 'C:\second\conf'`+"\n"+`bin_dir = 'C:\second\bin'`))
	exits(t, s.Run(tool(s), "uninstall"), 0)
	for _, path := range []string{s.Conf + ours, installed(s), settingsFile, settingsFile + ".broken"} {
		if s.Read(path) != "" {
			t.Errorf("%s is still there", path)
		}
	}
}

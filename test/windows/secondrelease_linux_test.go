package windows

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/hnsgate/hnsgate/test/build"
	"github.com/hnsgate/hnsgate/test/node"
	"github.com/hnsgate/hnsgate/test/recorder"
)

// secondRelease returns a file that commit bc679d3 wrote on node.Operator. These files never change.
func secondRelease(t *testing.T, name string) string {
	data, err := os.ReadFile(filepath.Join("testdata", "bc679d3", name))
	build.Must(t, err)
	return string(data)
}

// installedBySecondRelease is a node as that commit's install left it, with today's binary in the bin folder.
func installedBySecondRelease(t *testing.T) node.Site {
	s := deploy(t, node.Operator)
	s.BringUp()
	s.Put("recorder", s.Exe("portmap"))
	s.Put("calico-win", installed(s))
	s.Write(s.ConfPath(), secondRelease(t, "10-calico.conflist"))
	s.Write(s.Conf+ours, secondRelease(t, "00-hnsgate.conflist"))
	s.Use(s.Dirs)
	return s
}

func containsAllMatches(t *testing.T, text, pattern, old string) {
	t.Helper()
	matches := regexp.MustCompile(pattern).FindAllString(old, -1)
	if len(matches) == 0 {
		t.Fatalf("%s matches nothing", pattern)
	}
	contains(t, text, matches...)
}

func TestTheSecondReleasesConfigAndLogOpen(t *testing.T) {
	s := installedBySecondRelease(t)
	getsAddress(t, s.Call("ADD", "web"))
	contains(t, changesNothing(t, s, 0, tool(s), "install", "--timeout", "1"), "nothing to change")
	if s.Read(s.Conf+ours) != secondRelease(t, "00-hnsgate.conflist") {
		t.Errorf("the config was rewritten:\n%s", s.Read(s.Conf+ours))
	}

	s.Write(node.LogFile, secondRelease(t, "hnsgate.log"))
	s.HNS.DeleteEndpoints("web_")
	report := doctor(s, "--json", "--since", "36500d").Stdout
	containsAllMatches(t, report, `(?m)^ +"\w+": |"check": "[\w-]+"`, secondRelease(t, "doctor.json"))
	contains(t, report, `"timed out": 1`, "Unauthorized")

	// Its chain shows that portmap came from the source, and goes with it.
	s.Write(s.ConfPath(), strings.Replace(s.Read(s.ConfPath()), `, {"type": "portmap"}`, "", 1))
	getsAddress(t, secondTry(t, s, "unchained"))
	if strings.Contains(s.Read(s.Conf+ours), "portmap") {
		t.Errorf("portmap has stayed:\n%s", s.Read(s.Conf+ours))
	}
}

func TestTheSecondReleasesServiceRunsTodaysBinary(t *testing.T) {
	s := installedBySecondRelease(t)
	const program, metrics = `C:\Program Files\hnsgate\calico-win.exe`, `C:\metrics\hnsgate.prom`
	const sc = `C:\windows\system32\sc.exe`
	s.Put("calico-win", program)
	s.Put("recorder", s.Exe("crictl"))
	exits(t, s.Run(sc, "create", "hnsgate", "binpath=", strings.TrimSpace(secondRelease(t, "service.txt"))), 0)
	exits(t, s.Run(sc, "start", "hnsgate"), 0)
	build.Eventually(t, "it reports", func() bool { return strings.Contains(s.Read(metrics), "hnsgate_ready 1") })
	same := []string{"install", "--service", "--timeout", "1", "--skip", "node-ip", "--repair", "--metrics-file", metrics}
	exits(t, s.Run(append([]string{tool(s)}, same...)...), 0, "nothing to change")

	build.Must(t, s.Recorder("calico").SetScript(recorder.Script{Stdout: `{"code": 999, "msg": "no"}`, ExitCode: 1}))
	fails(t, s.Call("ADD", "refused"), 999)
	s.SetAdapter("Ethernet")
	timesOut(t, s.Call("ADD", "held"), time.Second)
	build.Eventually(t, "it sees the fault", func() bool { return strings.Contains(s.Read(metrics), "hnsgate_ready 0") })
	containsAllMatches(t, s.Read(metrics), `(?m)^# TYPE .*|^\w+\{(check|outcome|result)=.*\}|^hnsgate_info\{version=`,
		secondRelease(t, "hnsgate.prom"))
	containsAllMatches(t, s.Read(node.LogFile), `"\w+":|"msg":"(noted|failed|waiting|timed out)"`,
		secondRelease(t, "hnsgate.log"))
	exits(t, s.Run(tool(s), "uninstall"), 0, "remove the service")
}

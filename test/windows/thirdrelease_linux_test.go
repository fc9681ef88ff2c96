package windows

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hnsgate/hnsgate/test/build"
	"github.com/hnsgate/hnsgate/test/node"
	"github.com/hnsgate/hnsgate/test/recorder"
)

// thirdRelease returns a file that commit dd23c60 wrote on node.Operator. These files never change.
func thirdRelease(t *testing.T, name string) string {
	data, err := os.ReadFile(filepath.Join("testdata", "dd23c60", name))
	build.Must(t, err)
	return string(data)
}

func TestTheThirdReleasesConfigAndServiceRunTodaysBinary(t *testing.T) {
	const program, metrics = `C:\Program Files\hnsgate\calico-win.exe`, `C:\metrics\hnsgate.prom`
	const sc = `C:\windows\system32\sc.exe`
	s := deploy(t, node.Operator)
	s.BringUpIn(node.Cluster{Pods: 1, Routes: 1})
	s.StartAgent()
	s.Put("recorder", s.Exe("portmap"))
	s.Put("calico-win", installed(s))
	s.Write(s.ConfPath(), thirdRelease(t, "10-calico.conflist"))
	s.Write(s.Conf+ours, thirdRelease(t, "00-hnsgate.conflist"))
	s.Write(node.LogFile, thirdRelease(t, "hnsgate.log"))
	s.Use(s.Dirs)
	getsAddress(t, s.Call("ADD", "web"))
	if s.Read(s.Conf+ours) != thirdRelease(t, "00-hnsgate.conflist") {
		t.Errorf("the ADD rewrote the config:\n%s", s.Read(s.Conf+ours))
	}
	s.HNS.DeleteEndpoints("web_")
	build.Must(t, s.Recorder("calico").SetScript(recorder.Script{Stdout: `{"code": 999, "msg": "no"}`, ExitCode: 1}))
	fails(t, s.Call("ADD", "refused"), 999)
	s.SetAdapter("Ethernet")
	timesOut(t, s.Call("ADD", "held"), time.Second)
	report := doctor(s, "--json", "--since", "36500d").Stdout
	containsAllMatches(t, report, `(?m)^ +"\w+": |"(check|kind)": "[\w -]+"`, thirdRelease(t, "doctor.json"))

	s.Put("calico-win", program)
	exits(t, s.Run(sc, "create", "hnsgate", "binpath=", strings.TrimSpace(thirdRelease(t, "service.txt"))), 0)
	exits(t, s.Run(sc, "start", "hnsgate"), 0)
	build.Eventually(t, "it reports", func() bool { return strings.Contains(s.Read(metrics), "hnsgate_ready 0") })
	containsAllMatches(t, s.Read(metrics), `(?m)^# TYPE .*|^\w+\{(check|outcome|result)=.*\}|^.*check="cut-off".*`,
		thirdRelease(t, "hnsgate.prom"))
	exits(t, s.Run(tool(s), "uninstall"), 0, "remove the service")
}

func TestANodeSavedByTheThirdReleaseGivesTheSameFindings(t *testing.T) {
	type report struct {
		OK, Ready bool
		Findings  []struct{ Group, Check, Status, Reason string }
		CutOff    []struct{ Namespace, Name, Sandbox, Address string }
	}
	var then, now report
	out, code := onLinux(t, "--from", filepath.Join("testdata", "dd23c60", "node.zip"), "--json", "--since", "1d")
	build.Must(t, errors.Join(json.Unmarshal([]byte(thirdRelease(t, "doctor.json")), &then), json.Unmarshal([]byte(out), &now)))
	for _, finding := range then.Findings {
		if !slices.Contains(now.Findings, finding) {
			t.Errorf("%+v is not in %+v", finding, now.Findings)
		}
	}
	if code != 1 || now.OK != then.OK || now.Ready != then.Ready || !slices.Equal(now.CutOff, then.CutOff) {
		t.Errorf("exit code %d:\n%s", code, out)
	}
}

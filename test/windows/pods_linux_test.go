package windows

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"

	"github.com/hnsgate/hnsgate/test/agent"
	"github.com/hnsgate/hnsgate/test/build"
	"github.com/hnsgate/hnsgate/test/hnssim"
	"github.com/hnsgate/hnsgate/test/node"
)

func cutOff(t *testing.T, s node.Site) (pods []string) {
	t.Helper()
	var report struct {
		CutOff []struct{ Namespace, Name, Sandbox, Address, Reason string }
	}
	build.Must(t, json.Unmarshal([]byte(doctor(s, "--json").Stdout), &report))
	for _, p := range report.CutOff {
		pods = append(pods, fmt.Sprintf("%s/%s %s %s: %s", p.Namespace, p.Name, p.Sandbox, p.Address, p.Reason))
	}
	return pods
}

// hnsgate is never installed here.
func TestDoctorFindsCutOffPods(t *testing.T) {
	s := deploy(t, node.RKE2Flannel)
	s.Activate(strings.Replace(s.Unwrapped(), `"type": "flannel",`, `"type": "flannel", "token": "s3cret",`, 1))
	s.BringUp()
	getsAddress(t, s.Call("ADD", "last-boot"))
	s.Reboot()
	s.Remove(`C:\var\lib\cni\networks`)
	s.BringUp()
	getsAddress(t, s.Call("ADD", "lost"))
	exits(t, doctor(s), 0, "no pod is cut off (1 running)")

	s.HNS.DeleteNetworks(hnssim.All)
	s.Remove(`C:\var\lib\cni\networks`)
	id := s.BringUp()
	getsAddress(t, s.Call("ADD", "heir"))
	if got := cutOff(t, s); !slices.Equal(got, []string{"default/lost lost 10.42.2.2: its HNS endpoint is gone, and another pod has its address"}) {
		t.Errorf("got %q", got)
	}
	s.HNS.PutEndpoint(hnssim.Endpoint{Name: "stale", NetworkID: id, IP: "10.42.2.2", Remote: true})
	out := unwrapLines(doctor(s))
	exits(t, out, 1, "fail cut-off 1 of 2 pods: default/lost (10.42.2.2)", "warn stale-endpoint default/heir")
	if strings.Contains(out.Stdout+doctor(s, "--json").Stdout, "s3cret") {
		t.Error("it prints the config")
	}
	exits(t, doctor(s, "--brief"), 1, "cut-off: 1 of 2 pods: default/lost")

	s.HNS.SetFault(func(c hnssim.Call) *hnssim.Answer {
		if c.ID == "/endpoints/" || c.Op == "Enumerate Endpoint" {
			return new(hnssim.Failure(0x800706b5))
		}
		return nil
	})
	exits(t, unwrapLines(doctor(s)), 0, "unknown cut-off", "stopped or still starting")
}

func TestAPodInTheMiddleOfDELIsNotCutOff(t *testing.T) {
	s := deploy(t, node.RKE2Flannel)
	s.BringUp()
	getsAddress(t, s.Call("ADD", "web"))
	var stuck atomic.Bool
	s.HNS.SetFault(func(c hnssim.Call) *hnssim.Answer {
		if c.Op != "Delete Endpoint" {
			return nil
		}
		s.HNS.DeleteEndpoints("web_")
		stuck.Store(true)
		time.Sleep(4 * time.Second)
		return &hnssim.Answer{}
	})
	del := build.Go(func() agent.Result { return s.Call("DEL", "web") })
	build.Eventually(t, "the DEL is under way", stuck.Load)
	exits(t, doctor(s), 0, "ok      cut-off")
	succeeds(t, <-del)
}

func TestDoctorListsOnceAndAsksV2AboutWhatIsMissing(t *testing.T) {
	s := deploy(t, node.RKE2Flannel)
	s.AddPods(s.BringUp(), 250, 2500)
	s.HNS.DeleteEndpoints("sandbox24")                                     // 24 and 240 to 249
	if got := cutOff(t, s); len(got) != 11 || len(ownCalls(s)) != 3+3+11 { // three lists, and the routes
		t.Errorf("%d calls found %q", len(ownCalls(s)), got)
	}
}

func TestTheWatcherReportsAndRepairs(t *testing.T) {
	s := deploy(t, node.RKE2Flannel)
	s.BringUp()

	runtime := s.ServeCRI(func(pod string) error {
		s.Call("DEL", pod)
		return nil
	})
	runtime.Run("neighbour", nil, nil)
	runtime.Run("web", nil, nil)
	const metrics = `C:\metrics\hnsgate.prom`
	watch := s.Start(agent.Command{Env: node.CRIEnv, Args: []string{tool(s), "install", "--watch", "--repair", "--timeout", "200", "--metrics-file", metrics}})
	says(t, watch, "Z the node is ready")
	succeeds(t, s.Call("RELOAD", ""))
	getsAddress(t, s.Call("ADD", "neighbour"))

	s.SetAdapter("Ethernet")
	add := s.Add("web")
	says(t, watch, "pod default/web is held: interface: ")
	says(t, watch, "the node is not ready: interface: ")
	s.SetAdapter("Ethernet", node.IP+"/24")
	getsAddress(t, <-add)

	s.HNS.DeleteEndpoints("web_")
	says(t, watch, "repaired default/web (10.42.2.3): its HNS endpoint is gone")
	if stops := runtime.Stops(); !slices.Equal(stops, []string{"in-web within 7s", "web"}) {
		t.Errorf("the runtime was asked to stop %q", stops)
	}
	build.Eventually(t, "the metrics count it", func() bool { return strings.Contains(s.Read(metrics), `hnsgate_repairs_total{result="stopped"} 1`) })
	contains(t, s.Read(metrics), "hnsgate_ready 1", "hnsgate_repair_halted 0", `hnsgate_waits_total{outcome="ready"} 1`, `mode="enforce"`)
	contains(t, s.Read(node.LogFile), `"msg":"repaired","verb":"watch","pod":"default/web"`)

	s.SetAdapter("Ethernet")
	build.Eventually(t, "the metrics name the check", func() bool {
		return strings.Contains(s.Read(metrics), `hnsgate_failing_check{check="interface",reason="missing"} 1`)
	})
	if problems, err := promlint.New(strings.NewReader(s.Read(metrics))).Lint(); err != nil || len(problems) > 0 {
		t.Errorf("%v, %v in:\n%s", problems, err, s.Read(metrics))
	}
	alerts, err := os.ReadFile(filepath.Join(build.Root(), "deploy", "alerts.yaml"))
	build.Must(t, err)
	for _, name := range regexp.MustCompile(`hnsgate_\w+`).FindAllString(string(alerts), -1) {
		contains(t, s.Read(metrics), "# TYPE "+name+" ")
	}
}

func TestRepairSparesPodsAndOutlivesItsWatcher(t *testing.T) {
	s := deploy(t, node.RKE2Flannel)
	s.BringUp()
	var canStop atomic.Bool
	runtime := s.ServeCRI(func(pod string) error {
		s.Call("DEL", pod)
		if !canStop.Load() { // the record is gone all the same
			return errors.New("the namespace is busy")
		}
		return nil
	})
	runtime.Run("web", nil, nil)
	runtime.Run("annotated", nil, map[string]string{"hnsgate/repair": "false"})
	runtime.Run("labelled", map[string]string{"job-name": "backup"}, nil)
	for _, pod := range []string{"web", "annotated", "labelled", "finished"} {
		getsAddress(t, s.Call("ADD", pod))
		s.HNS.DeleteEndpoints(pod + "_")
	}
	command := agent.Command{Env: node.CRIEnv, Args: []string{tool(s), "install", "--watch", "--repair", "--repair-skip", "job-name"}}
	first := s.Start(command)
	says(t, first, "could not repair default/web")
	says(t, first, "the namespace is busy")
	contains(t, first.Kill().String(), "annotated is not repaired", "labelled is not repaired, as it has the label job-name")

	out := unwrapLines(s.Start(agent.Command{Env: node.CRIEnv, Args: []string{tool(s), "doctor"}}).Wait())
	exits(t, out, 1, "default/annotated", "default/labelled", "could not be stopped")
	if strings.Contains(out.Stdout, "default/finished") {
		t.Errorf("it names a pod that has no sandbox: %s", out)
	}
	canStop.Store(true)
	says(t, s.Start(command), "repaired default/web")
	if stops := slices.Compact(runtime.Stops()); !slices.Equal(stops, []string{"in-web within 7s", "web"}) {
		t.Errorf("the runtime was asked to stop %q", stops)
	}
}

func TestTheRecordsFollowContainerdsDrive(t *testing.T) {
	s := deploy(t, node.K0s)
	s.AddDrive()
	s.AddPods(s.BringUp(), 1, 1)
	s.HNS.DeleteEndpoints("sandbox0")
	onD := filepath.Join(s.Path(`C:\`), "..", "drive_d", "var", "lib", "cni")
	build.Must(t, errors.Join(os.MkdirAll(onD, 0o755), os.Rename(s.Path(`C:\var\lib\cni\results`), onD+"/results")))
	exits(t, doctor(s), 0, "no pod is cut off (0 running)")
	s.Put("recorder", `C:\k0s\containerd.exe`)
	s.Start(agent.Command{Args: []string{`C:\k0s\containerd.exe`, "idle"}, Dir: `D:\`})
	exits(t, doctor(s), 1, "config in "+s.Conf, "1 of 1 pods: default/pod0")
	says(t, s.Start(agent.Command{Args: []string{tool(s), "install", "--watch", "--repair"}}), "k0s ships none")
}

// hcsshim gives only a text for an error of v1. That repair then stops nothing is tested in virtual time.
func TestAnErrorOfV1CutsOffNoPod(t *testing.T) {
	s := deploy(t, node.RKE2Flannel)
	s.BringUpIn(node.Cluster{Pods: 6, Routes: 1})
	runtime := s.ServeCRI(func(string) error { return nil })
	for i := range 6 {
		runtime.Run(fmt.Sprint("sandbox", i), nil, nil)
	}
	watch := s.Start(agent.Command{Env: node.CRIEnv, Args: []string{tool(s), "install", "--watch", "--repair"}})
	says(t, watch, "the node is ready")
	s.HNS.SetFault(func(c hnssim.Call) *hnssim.Answer {
		switch {
		case strings.HasPrefix(c.ID, "/endpoints/"):
			return &hnssim.Answer{Text: `{"Success":false,"Error":"Not enough memory resources are available."}`}
		case c.Op == "Enumerate Endpoint":
			return &hnssim.Answer{Text: "[]"}
		}
		return nil
	})
	says(t, watch, " cut-off: ")
	if said := watch.Kill().Stdout; len(runtime.Stops()) > 0 || !strings.Contains(said, "unknown cut-off: ") || strings.Contains(said, "ok cut-off") {
		t.Errorf("it has stopped %v: %s", runtime.Stops(), said)
	}
}

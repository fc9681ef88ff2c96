package windows

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hnsgate/hnsgate/test/agent"
	"github.com/hnsgate/hnsgate/test/build"
	"github.com/hnsgate/hnsgate/test/hnssim"
	"github.com/hnsgate/hnsgate/test/node"
	"github.com/hnsgate/hnsgate/test/recorder"
)

func TestTheRealPluginsBytesPassThrough(t *testing.T) {
	s := deploy(t, node.Operator)
	s.BringUp()
	s.Wrap("")
	const config = `{"name":"n","cniVersion":"1.0.0","Type":"%s",%s"mode":"vxlan","nodename_file_optional":true,"BIG":9007199254740993}`
	for _, script := range []recorder.Script{
		{Stdout: " {\"cniVersion\": \"1.0.0\",\r\n\"future\": 1}\n", Stderr: "note"},
		{Stdout: `{"code": 123, "msg": "mine", "more": 1}`, ExitCode: 3},
		{Stderr: "panic: no JSON", ExitCode: 2},
	} {
		build.Must(t, s.Recorder("calico").SetScript(script))
		for _, verb := range []string{"ADD", "CHECK", "DEL"} {
			out := s.Start(direct(s, "hnsgate-calico", verb, fmt.Sprintf(config, "hnsgate-calico", `"Readiness":{},`))).Wait()
			calls := s.Recorder("calico").Calls(verb)
			if out.Stdout != script.Stdout || out.Stderr != script.Stderr || out.ExitCode != script.ExitCode || calls[len(calls)-1].Stdin != fmt.Sprintf(config, "calico", "") {
				t.Errorf("%s: got %+v from %+v", verb, out, calls)
			}
		}
	}
}

func TestGateOnlyAtEveryVersion(t *testing.T) {
	s := deploy(t, node.RKE2Flannel)
	s.Example = "gate-only.conflist"
	s.Put("flannel-win", s.Exe("flannel-win"))
	s.Activate(s.Config())
	add := s.Add("example")
	s.AwaitCheck("example", "subnet-file")
	s.BringUp()
	getsAddress(t, <-add)

	const (
		gate    = `{"type": "flannel-win", "readiness": {"gateOnly": true, "timeout": 2}}`
		flannel = `{"type": "flannel", "delegate": {"type": "win-overlay", "apiVersion": 2}}`
	)
	for _, version := range []string{"0.2.0", "0.3.0", "0.3.1", "0.4.0", "1.0.0", "1.1.0"} {
		for _, entries := range []string{gate + "," + flannel, flannel + "," + gate} {
			s.Activate(fmt.Sprintf(`{"name": "flannel.4096", "cniVersion": %q, "plugins": [%s]}`, version, entries))
			getsAddress(t, s.Call("ADD", "web"))
			succeeds(t, s.Call("STATUS", ""))
			succeeds(t, s.Call("DEL", "web"))
		}
	}
	if len(s.HNS.Endpoints()) != 1 {
		t.Errorf("endpoints: %+v", s.HNS.Endpoints())
	}
}

func TestStatusOverAFlannelThatStopsLower(t *testing.T) {
	d := node.RKE2Flannel
	d.Example = "status.conflist"
	s := deploy(t, d)
	s.Put("flannel-0.4.0", s.Exe("flannel"))
	fails(t, s.Call("ADD", "unwrapped"), 1, "incompatible CNI versions")

	s.Wrap("")
	fails(t, s.Call("STATUS", ""), 50, "not ready: subnet-file: ")
	s.BringUp()
	resume := s.HNS.Hang(nil)
	defer resume()
	succeeds(t, s.Call("STATUS", "")) // silence is no failure
	resume()
	s.HNS.Fail(0x6b5)
	fails(t, s.Call("STATUS", ""), 50, "not ready: hns: ")
	s.HNS.SetFault(nil)

	succeeds(t, s.Call("STATUS", ""))
	getsAddress(t, s.Call("ADD", "web"))
	succeeds(t, s.Call("CHECK", "web"))
	s.SetAdapter("Ethernet")
	fails(t, s.Call("CHECK", "web"), 11, "not ready: interface: ")
	succeeds(t, s.Call("DEL", "web"))
	if len(s.HNS.Endpoints()) > 0 {
		t.Errorf("endpoints: %+v", s.HNS.Endpoints())
	}
}

func TestStatusAndGCReachOnlyAPluginThatHasThem(t *testing.T) {
	s := deploy(t, node.Operator)
	s.BringUp()
	s.Wrap("")
	seen := 0
	for _, tc := range []struct {
		config, verb string
		versions     []string
		want         string
	}{
		{"1.0.0", "ADD", nil, "ADD 1.0.0"},
		{"1.1.0", "ADD", nil, "VERSION 1.1.0 ADD 1.0.0"},
		{"1.1.0", "STATUS", nil, "VERSION 1.1.0"},
		{"1.1.0", "GC", nil, "VERSION 1.1.0"},
		{"1.1.0", "CHECK", []string{"0.3.1"}, "VERSION 1.1.0"},
		{"1.1.0", "STATUS", []string{"1.1.0"}, "VERSION 1.1.0 STATUS 1.1.0"},
		{"1.1.0", "GC", []string{"1.1.0"}, "VERSION 1.1.0 GC 1.1.0"},
	} {
		t.Run(fmt.Sprint(tc.verb, " ", tc.config, " over ", tc.versions), func(t *testing.T) {
			build.Must(t, s.Recorder("calico").SetScript(recorder.Script{Versions: tc.versions}))
			out := s.Start(direct(s, "hnsgate-calico", tc.verb, `{"cniVersion":"`+tc.config+`","name":"n","mode":"vxlan","nodename_file_optional":true}`)).Wait()
			exits(t, out, 0)
			if tc.verb == "ADD" {
				contains(t, strings.ReplaceAll(out.Stdout, " ", ""), `"cniVersion":"`+tc.config+`"`, "10.42.2.99/24")
			}
			var got []string
			for _, call := range s.Recorder("calico").Calls()[seen:] {
				got, seen = append(got, call.Verb, strings.Split(call.Stdin, `"`)[3]), seen+1
			}
			if strings.Join(got, " ") != tc.want {
				t.Errorf("%+v: calico got %v", tc, got)
			}
		})
	}
}

func TestOnTimeoutDelegate(t *testing.T) {
	s := deploy(t, node.RKE2Flannel)
	s.WriteFile()
	s.AddNetwork("")
	for timeout := range 2 {
		s.Wrap(fmt.Sprintf(`"timeout": %d, "onTimeout": "delegate"`, timeout))
		getsAddress(t, s.Call("ADD", fmt.Sprint("web", timeout)))
		if last := s.Log()[len(s.Log())-1]; last.Msg != "delegated" || last.Check != "management-ip" || last.WaitedMs < int64(timeout)*1000 {
			t.Errorf("the log ends with %+v", last)
		}
	}
}

const ours = `\00-hnsgate.conflist`

// follow puts a config, written by hand, ahead of the distribution's that has little but a source.
func follow(s node.Site, settings string) {
	s.Put("calico-win", s.Exe("hnsgate-calico"))
	s.Write(s.Conf+`\00-mine.conflist`, fmt.Sprintf(`{"name": "Calico", "cniVersion": "0.3.1", "plugins": [
		{"type": "hnsgate-calico", "capabilities": {"dns": true}, "own": "copy", "readiness": {"source": %q, %s}}]}`, s.ConfPath(), settings))
	s.Use(s.Dirs)
}

func TestFollowingAConfig(t *testing.T) {
	s := deploy(t, node.RKE2Calico)
	s.BringUp()
	follow(s, `"timeout": 1`)
	lastInput := func() string {
		calls := s.Recorder("calico").Calls()
		return calls[len(calls)-1].Stdin
	}
	rewritten := strings.Replace(s.Unwrapped(), "4096", "4097", 1)
	for _, saved := range []string{rewritten, "\ufeff" + rewritten, asUTF16(rewritten)} {
		s.Write(s.ConfPath(), saved)
		getsAddress(t, s.Call("ADD", "web"))
		contains(t, lastInput(), `"vxlan_vni":4097`, `"runtimeConfig"`, `"type":"calico"`)
		if strings.Contains(lastInput(), "copy") {
			t.Errorf("calico got %s", lastInput())
		}
	}

	for _, tc := range []struct{ name, content, want string }{
		{"half written", rewritten[:40], "10-calico.conf: line 3"},
		{"too large", rewritten + strings.Repeat(" ", 1<<20), "10-calico.conf is too large: over 1 MiB"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			s.Write(s.ConfPath(), tc.content)
			timesOut(t, s.Call("ADD", "held"), time.Second, "source: ", tc.want)
		})
	}
	succeeds(t, s.Call("DEL", "web"))
	contains(t, lastInput(), `"own":"copy"`)

	s.Remove(s.ConfPath())
	follow(s, long)
	add := s.Add("waiting")
	s.AwaitCheck("waiting", "source")
	s.Write(s.ConfPath(), rewritten)
	getsAddress(t, <-add)
}

// go-cni holds a read lock during ADD, a reload wants the write lock, and Status queues behind that.
func TestAReloadDuringAWaitLetsStatusAnswer(t *testing.T) {
	s := deployAlone(t, node.RKE2Calico)
	s.WriteFile()
	statusDuringReload := func(pod string, waiting func()) (status, add agent.Result) {
		adding := s.Add(pod)
		waiting()
		s.Write(s.Conf+`\calico-kubeconfig`, pod)
		reload := build.Go(func() agent.Result { return s.Call("RELOAD", "") })
		for len(reload) == 0 { // one of these comes after the reload has asked for its lock
			if next := s.Call("STATUS", ""); next.Took() > status.Took() {
				status = next
			}
		}
		succeeds(t, <-reload)
		return status, <-adding
	}

	s.Wrap(`"timeout": 4`)
	if status, _ := statusDuringReload("blocking", func() { s.AwaitCheck("blocking", "network") }); status.Took() < 2*time.Second {
		t.Fatalf("without a source Status should have been stuck, but took %s", status.Took())
	}

	s.Unwrap()
	follow(s, long)
	for _, pod := range []string{"polling", "hung"} {
		resume := func() {}
		status, add := statusDuringReload(pod, func() {
			s.AwaitCheck(pod, "network")
			if pod == "hung" {
				var stuck atomic.Bool
				resume = s.HNS.Hang(func(hnssim.Call) bool { stuck.Store(true); return true })
				build.Eventually(t, "a query hangs", stuck.Load)
			}
		})
		resume()
		fails(t, add, 11, "network is not ready after", "config folder changed")
		if status.Took() > time.Second {
			t.Errorf("%s: Status took %s", pod, status.Took())
		}
	}
}

package saved

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hnsgate/hnsgate/internal/eventlog"
	"github.com/hnsgate/hnsgate/internal/host/hosttest"
	"github.com/hnsgate/hnsgate/internal/ops/containerd"
	"github.com/hnsgate/hnsgate/internal/ops/doctor/survey"
	"github.com/hnsgate/hnsgate/internal/profile"
)

func saveAndRead(t *testing.T, n *hosttest.Node, live Node) Node {
	file, err := Pack(t.Context(), n, live)
	if err != nil {
		t.Fatal(err)
	}
	got, err := read(file)
	if err != nil {
		t.Fatal(err)
	}
	return got
}

func TestASavedNodeGetsTheLiveNodesFindingsAndHasNoSecret(t *testing.T) {
	faults := []hosttest.Fault{hosttest.NoFile, hosttest.Down, hosttest.NoNetwork, hosttest.Unbound, hosttest.NoAddress, hosttest.NoEndpoint, hosttest.V1Fails}
	words := strings.Fields("error getting ClusterInformation Unauthorized password=hunter2 https://u:hunter2@h Info \"quoted\" {x}")
	for seed := range uint64(40) {
		synctest.Test(t, func(t *testing.T) {
			random, n := rand.New(rand.NewPCG(seed, 0)), hosttest.New(t)
			said := func() (text string) {
				for range 5 {
					text += words[random.IntN(len(words))] + " "
				}
				return text + "error getting ClusterInformation"
			}
			for _, fault := range faults {
				n.Set(fault, random.IntN(6) == 0)
			}
			readiness := []string{"", `"timout": 1`, `"nodeIP": "password=hunter2"`}[random.IntN(3)]
			n.Write("net.d/10.conf", strings.Replace(n.Entry("calico-win", readiness), "{", fmt.Sprintf(`{"log_level": %q,`, words[random.IntN(len(words))]), 1))
			n.Write("agent/logs/felix.log", "panic: "+said())
			n.SetRunning(n.Running[:random.IntN(4)]...)
			n.Attach("web", "s1", "")
			failure := eventlog.Event{Time: time.Now(), Msg: eventlog.Failed, Caller: eventlog.Caller{Verb: "ADD"}, Reason: eventlog.PluginFailed, Seen: said()}
			n.Write("log", strings.Repeat(string(failure.Line()), 1+random.IntN(4)))

			surveyor := survey.Surveyor{Machine: n, Profile: profile.Calico, Timeout: time.Minute, Thorough: true}
			live := Node{Node: surveyor.Read(t.Context(), containerd.Runtime{Dirs: containerd.Dirs{Conf: n.Path("net.d"), Bin: n.Path("bin")}})}
			saved := saveAndRead(t, n, live)
			liveReport := reportOf(live)
			savedReport := reportOf(saved)
			if !slices.Equal(savedReport.Findings, liveReport.Findings) {
				t.Errorf("seed %d: the findings differ; live:\n%s\nsaved:\n%s", seed, liveReport.Text(false), savedReport.Text(false))
			}
			if strings.Contains(liveReport.Text(false), "hunter2") {
				t.Errorf("seed %d: the report has a secret:\n%s", seed, liveReport.Text(false))
			}
			if strings.Contains(fmt.Sprint(saved), "hunter2") {
				t.Errorf("seed %d: the saved node has a secret: %v", seed, saved)
			}
		})
	}
}

func TestTheLargestListOfNodesIsReadBack(t *testing.T) {
	claim := survey.Claim{What: survey.InternalIP, IP: netip.MustParseAddr("192.0.2.10")}
	member := survey.Member{Name: strings.Repeat("n", 60), Claims: slices.Repeat([]survey.Claim{claim}, 4)}
	live := Node{survey.Node{Program: "flannel-win"}, slices.Repeat([]survey.Member{member}, survey.MaxNodes)}
	if got := saveAndRead(t, hosttest.New(t), live); len(got.Members) != survey.MaxNodes {
		t.Errorf("got %d", len(got.Members))
	}
}

package cniplugin

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/containernetworking/cni/pkg/skel"
	"github.com/containernetworking/cni/pkg/types"

	"github.com/hnsgate/hnsgate/internal/eventlog"
	"github.com/hnsgate/hnsgate/internal/hns"
	"github.com/hnsgate/hnsgate/internal/host/hosttest"
	"github.com/hnsgate/hnsgate/internal/netconf/jsonobj"
	"github.com/hnsgate/hnsgate/internal/profile"
	"github.com/hnsgate/hnsgate/internal/sys/process"
)

// reply is what a call gave the runtime.
type reply struct {
	stdout string
	code   uint
	err    string
}

func serve(t *testing.T, n *hosttest.Node, p profile.Profile, verb, entry string) reply {
	var stdout strings.Builder
	args := &skel.CmdArgs{ContainerID: "c1", Path: n.Path("bin"), Args: "K8S_POD_NAMESPACE=ns;K8S_POD_NAME=web", StdinData: []byte(entry)}
	err := Request{Machine: n, Profile: p, Verb: verb, Args: args, Stdout: &stdout}.Serve(t.Context())
	a := reply{stdout: stdout.String()}
	if err != nil {
		a.err = err.Error()
	}
	if cniErr, ok := errors.AsType[*types.Error](err); ok {
		a.code = cniErr.Code
	}
	return a
}

func flannel(t *testing.T, n *hosttest.Node, verb, readiness string) reply {
	return serve(t, n, profile.Flannel, verb, n.Entry("flannel-win", readiness))
}

// logged returns each line of the log as "msg check".
func logged(t *testing.T, n *hosttest.Node) string {
	events, err := eventlog.Read(n.Path("log"))
	if err != nil {
		t.Fatal(err)
	}
	var lines []string
	for _, e := range events {
		lines = append(lines, strings.TrimSpace(e.Msg+" "+string(e.Check)))
	}
	return strings.Join(lines, ", ")
}

const observing = `"timeout": 0, "onTimeout": "delegate"`

func TestVerbs(t *testing.T) {
	for _, tc := range []struct {
		name      string
		verb      string
		fault     hosttest.Fault
		readiness string
		code      uint
		ran       bool
		log       string
	}{
		{"ADD on a ready node", "ADD", "", "", 0, true, ""},
		{"ADD of a gate-only entry", "ADD", "", `"gateOnly": true`, 0, false, ""},
		{"ADD with a skip name from a later release", "ADD", "", `"skip": ["a-later-releases-check"]`, 0, true, ""},
		{"ADD with a misspelt key", "ADD", "", `"timout": 1`, 7, false, "failed"},
		{"ADD on an unbound network", "ADD", hosttest.Unbound, "", 11, false, "waiting management-ip, timed out management-ip"},
		{"ADD observes an unbound network", "ADD", hosttest.Unbound, observing, 0, true, "delegated management-ip"},
		{"ADD observes a missing plugin", "ADD", hosttest.NoPlugin, observing, 11, false, "timed out plugin"},
		{"ADD with a hung HNS", "ADD", hosttest.Hung, "", 11, false, "timed out hns"},
		{"ADD observes a hung HNS", "ADD", hosttest.Hung, observing, 0, true, "delegated hns"},
		{"ADD observes a misspelt key", "ADD", "", observing + `, "timout": 1`, 0, true, "warning"},
		{"CHECK with a hung HNS", "CHECK", hosttest.Hung, "", 0, true, ""},
		{"STATUS with a hung HNS", "STATUS", hosttest.Hung, "", 0, true, ""},
		{"CHECK on a ready node", "CHECK", "", "", 0, true, ""},
		{"CHECK without the node's address", "CHECK", hosttest.NoAddress, "", 11, false, ""},
		{"STATUS while HNS is down", "STATUS", hosttest.Down, "", 50, false, ""},
		{"STATUS observes that HNS is down", "STATUS", hosttest.Down, observing, 0, true, ""},
		{"DEL with a hung HNS", "DEL", hosttest.Hung, "", 0, true, ""},
		{"DEL with gateOnly misspelt", "DEL", "", `"gateOnli": true`, 0, true, "warning"},
		{"DEL with plugin misspelt", "DEL", "", `"plugn": "calico"`, 0, true, "warning"},
		{"GC without subnet.env", "GC", hosttest.NoFile, "", 0, true, ""},
	} {
		t.Run(tc.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				n := hosttest.New(t, tc.fault)
				got := flannel(t, n, tc.verb, tc.readiness)
				ran := len(n.Started()) == 1 && filepath.Base(n.Started()[0].Path) == "flannel" && got.stdout == hosttest.Result
				if got.code != tc.code || (got.err == "") != (tc.code == 0) {
					t.Errorf("got the code %d and the error %q, want the code %d", got.code, got.err, tc.code)
				}
				if ran != tc.ran {
					t.Errorf("the real plugin ran: %t, want %t (%d starts, stdout %q)", ran, tc.ran, len(n.Started()), got.stdout)
				}
				if log := logged(t, n); log != tc.log {
					t.Errorf("logged %q, want %q", log, tc.log)
				}
			})
		})
	}
}

func TestAFailedStartIsTriedAgainAndAGoodOneNever(t *testing.T) {
	for _, tc := range []struct {
		name     string
		failures int
		want     string
	}{
		{"three starts fail", 3, "waiting plugin, ready plugin"},
		{"every start fails", 1e6, "waiting plugin, timed out plugin"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				n := hosttest.New(t)
				starts := 0
				n.Program = func(process.Command) (process.Output, error) {
					starts++
					if starts <= tc.failures {
						return process.Output{}, errors.New("locked")
					}
					return process.Output{}, nil
				}
				got := flannel(t, n, "ADD", "")
				if log := logged(t, n); log != tc.want {
					t.Errorf("logged %q, want %q", log, tc.want)
				}
				if got.err == "" && starts != tc.failures+1 {
					t.Errorf("it succeeded after %d starts, want %d", starts, tc.failures+1)
				}
				if got.err != "" && !strings.Contains(got.err, "cannot be started: locked") {
					t.Errorf("the error does not name the cause: %s", got.err)
				}
				if starts > 1000 {
					t.Errorf("%d starts are a busy loop", starts)
				}
			})
		})
	}
}

func TestNegotiationAsksTheDefaultDelegateAndIPAM(t *testing.T) {
	for _, older := range []string{"flannel", "bridge", "host-local"} {
		t.Run(older+" stops at 1.0.0", func(t *testing.T) {
			n := hosttest.New(t)
			for _, name := range []string{"bridge", "win-bridge", "host-local"} {
				n.Write("bin/"+name, "x")
			}
			n.Program = func(c process.Command) (process.Output, error) {
				versions := `"0.4.0", "1.0.0", "1.1.0"`
				if strings.HasSuffix(c.Path, older) {
					versions = `"0.10.0", "1.0.0", "0.4.0"`
				}
				return process.Output{Stdout: []byte(`{"cniVersion": "1.0.0", "supportedVersions": [` + versions + `]}`)}, nil
			}
			got := serve(t, n, profile.Flannel, "ADD", `{"cniVersion":"1.1.0","readiness":{"skip":["subnet-file"]}}`)
			if got.err != "" {
				t.Fatal(got.err)
			}
			started := n.Started()
			if stdin := started[len(started)-1].Stdin; !bytes.Contains(stdin, []byte(`"1.0.0"`)) {
				t.Errorf("the real plugin got %s", stdin)
			}
		})
	}
}

func TestALossIsLeftToCalicosPlugin(t *testing.T) {
	for _, tc := range []struct {
		name         string
		passedBefore bool
		faults       []hosttest.Fault
		leftToPlugin bool
	}{
		{"the network is lost", true, []hosttest.Fault{hosttest.NoNetwork}, true},
		{"the endpoint is lost", true, []hosttest.Fault{hosttest.NoEndpoint}, true},
		{"before the first pass", false, []hosttest.Fault{hosttest.NoNetwork}, false},
		{"something else is wrong too", true, []hosttest.Fault{hosttest.NoEndpoint, hosttest.Unbound}, false},
	} {
		t.Run(tc.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				n := hosttest.New(t)
				add := func() reply { return serve(t, n, profile.Calico, "ADD", n.Entry("calico-win", `"timeout": 100`)) }
				add()
				if !tc.passedBefore {
					n.Remove("state")
					n.Reboot()
				}
				for range 2 { // the time starts again after a pass
					for _, f := range tc.faults {
						n.Set(f, true)
					}
					began := time.Now()
					got := add()
					if started := got.err == ""; started != tc.leftToPlugin {
						t.Errorf("the pod started: %t, want %t: %s", started, tc.leftToPlugin, got.err)
					}
					if !tc.leftToPlugin {
						return
					}
					if took := time.Since(began); (took - 46*time.Second).Abs() > time.Second {
						t.Errorf("the pod started after %s, want about 46s", took)
					}
					n.Set(tc.faults[0], false)
					add()
				}
			})
		})
	}
}

func TestConfirm(t *testing.T) {
	for _, tc := range []struct {
		name  string
		fault hosttest.Fault
		fails bool
	}{
		{"the network is deleted", hosttest.NoNetwork, true},
		{"the network is replaced", hosttest.Replaced, true},
		{"HNS hangs", hosttest.Hung, false},
		{"HNS is down", hosttest.Down, false},
	} {
		t.Run(tc.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				n := hosttest.New(t)
				began := time.Now()
				n.Program = func(process.Command) (process.Output, error) {
					n.Set(tc.fault, true)
					return process.Output{Stdout: []byte(hosttest.Result)}, nil
				}
				got := flannel(t, n, "ADD", "")
				if failed := strings.HasPrefix(got.err, "network is not ready: confirm: "); failed != tc.fails {
					t.Errorf("the confirmation failed: %t, want %t: %s", failed, tc.fails, got.err)
				}
				if (got.stdout == "") != tc.fails {
					t.Errorf("the result is %q, and there must be one only for a pod that is confirmed", got.stdout)
				}
				if took := time.Since(began); took > 2*time.Second {
					t.Errorf("it took %s", took)
				}
			})
		})
	}
}

func TestFlanneldsFirstRewriteOfABootStartsThePodAgainAndNoLaterOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := hosttest.New(t)
		time.Sleep(time.Hour)
		n.Reboot()
		n.Program = func(process.Command) (process.Output, error) {
			time.Sleep(time.Second)
			n.Write("subnet.env", hosttest.SubnetEnv)
			return process.Output{}, nil
		}
		if first := flannel(t, n, "ADD", ""); !strings.Contains(first.err, "subnet.env was rewritten") {
			t.Errorf("the first pod was not failed: %+v", first)
		}
		if second := flannel(t, n, "ADD", ""); second.err != "" {
			t.Errorf("the second pod failed: %s", second.err)
		}
	})
}

func TestEveryStateThatOnlyCalicoFixesIsLeftToIt(t *testing.T) {
	type faults = []hosttest.Fault
	for _, tc := range []struct {
		name         string
		passedBefore bool
		faults       faults
		after        time.Duration
	}{
		{"it is lost", true, faults{hosttest.NoNetwork}, 45 * time.Second},
		{"its type has changed", true, faults{hosttest.OtherType}, 45 * time.Second},
		{"it was never made", false, faults{hosttest.NoNetwork}, 10 * time.Minute},
		{"its endpoint was never made", false, faults{hosttest.NoEndpoint}, 10 * time.Minute},
		{"it always had another type", false, faults{hosttest.OtherType}, 10 * time.Minute},
		{"it was never made and the registry is unwritable", false, faults{hosttest.NoNetwork, hosttest.NoRegistry}, 10 * time.Minute},
	} {
		t.Run(tc.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				n := hosttest.New(t)
				began := time.Now()
				add := func() reply { return serve(t, n, profile.Calico, "ADD", n.Entry("calico-win", `"timeout": 1`)) }
				if tc.passedBefore {
					add()
				}
				for _, f := range tc.faults {
					n.Set(f, true)
				}
				for add().err != "" && time.Since(began) < time.Hour {
					time.Sleep(4 * time.Second)
				}
				if late := time.Since(began) - tc.after; late < 0 || late > 5*time.Second {
					t.Errorf("%+v: after %s", tc, time.Since(began))
				}
			})
		})
	}
}

func TestAPodOnTheNetworkThatItsPluginMadeAnewIsConfirmed(t *testing.T) {
	n := hosttest.New(t)
	n.Program = func(process.Command) (process.Output, error) {
		n.Set(hosttest.Replaced, true)
		n.Pods = []hns.Endpoint{{Name: "c1_flannel.4096", NetworkID: "b"}}
		return process.Output{}, nil
	}
	if got := serve(t, n, profile.Calico, "ADD", n.Entry("calico-win", "")); got.err != "" {
		t.Errorf("got %+v", got)
	}
}

func TestTheBoundsAreTrue(t *testing.T) {
	for _, bound := range []struct {
		name         string
		readiness    string
		start, total time.Duration
	}{
		{"with a timeout", `"timeout": 4`, 5 * time.Second, 7 * time.Second},
		{"with one look", `"timeout": 0`, time.Second, 3 * time.Second},
		{"observing", observing, 2 * time.Second, 2 * time.Second},
	} {
		t.Run(bound.name, func(t *testing.T) {
			for latency := 100 * time.Millisecond; latency < 6*time.Second; latency += 200 * time.Millisecond {
				synctest.Test(t, func(t *testing.T) {
					n := hosttest.New(t)
					began := time.Now()
					var started time.Duration
					n.Latency = latency
					n.Program = func(process.Command) (process.Output, error) {
						started = time.Since(began)
						return process.Output{}, nil
					}
					got := serve(t, n, profile.Calico, "ADD", n.Entry("calico-win", bound.readiness))
					showedTheNetwork := latency < bound.start-time.Second || bound.readiness == observing
					took := time.Since(began)
					if waited := cmp.Or(started, took); waited > bound.start {
						t.Errorf("at %s a query, the pod waited for %s", latency, waited)
					}
					if took > bound.total {
						t.Errorf("at %s a query, the call took %s", latency, took)
					}
					if showedTheNetwork && got.err != "" {
						t.Errorf("at %s a query, the pod failed: %s", latency, got.err)
					}
					synctest.Wait() // for a write of the state that the call has left behind
				})
			}
		})
	}
}

func TestNegotiationKeepsWithinTheBounds(t *testing.T) {
	for _, tc := range []struct {
		name, readiness string
		bound           time.Duration
	}{
		{"observing", observing, 2 * time.Second},
		{"timeout 0", `"timeout": 0`, time.Second},
	} {
		t.Run(tc.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				n := hosttest.New(t)
				began := time.Now()
				n.Write("bin/win-overlay", "x")
				n.Write("bin/host-local", "x")
				n.Program = func(c process.Command) (process.Output, error) {
					if slices.Contains(c.Env, "CNI_COMMAND=VERSION") {
						time.Sleep(1500 * time.Millisecond)
					}
					return process.Output{Stdout: []byte(hosttest.Result)}, nil
				}
				got := serve(t, n, profile.Flannel, "ADD", strings.Replace(n.Entry("flannel-win", tc.readiness), "1.0.0", "1.1.0", 1))
				if got.err != "" {
					t.Error(got.err)
				}
				if took := time.Since(began); took > tc.bound {
					t.Errorf("it took %s, want %s at most", took, tc.bound)
				}
				time.Sleep(time.Minute) // for the calls that were given up on
			})
		})
	}
}

func TestASecondLossIsNotTimedFromTheFirst(t *testing.T) {
	for _, tc := range []struct {
		name         string
		firstTimeout string
		backFor      time.Duration
	}{
		{"the agent made the network again, and no pod saw that", `"timeout": 1`, 46 * time.Second},
		{"the real plugin made it again", `"timeout": 100`, 5 * time.Second},
	} {
		t.Run(tc.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				n := hosttest.New(t)
				n.Program = func(process.Command) (process.Output, error) {
					n.Set(hosttest.NoNetwork, false)
					return process.Output{}, nil
				}
				add := func(readiness string) reply {
					return serve(t, n, profile.Calico, "ADD", n.Entry("calico-win", readiness))
				}
				add("")
				n.Set(hosttest.NoNetwork, true)
				add(tc.firstTimeout)
				n.Set(hosttest.NoNetwork, false)
				time.Sleep(tc.backFor)
				n.Set(hosttest.NoNetwork, true)
				if got := add(""); !strings.Contains(got.err, "after 20s: network: ") {
					t.Errorf("got %+v", got)
				}
			})
		})
	}
}

func TestOnceTheCleanUpIsOverALossIsHeldOnlyBriefly(t *testing.T) {
	for _, cleanUpAfter := range []time.Duration{0, 3 * time.Minute} {
		synctest.Test(t, func(t *testing.T) {
			n := hosttest.New(t, hosttest.NoNetwork)
			began := time.Now()
			time.AfterFunc(cleanUpAfter, n.WriteCalicoMarker)
			for serve(t, n, profile.Calico, "ADD", n.Entry("calico-win", "")).err != "" {
				time.Sleep(2 * time.Second)
			}
			if late := time.Since(began) - cleanUpAfter - 45*time.Second; late < 0 || late > 3*time.Second {
				t.Errorf("with a clean-up after %s, the pod went on after %s", cleanUpAfter, time.Since(began))
			}
		})
	}
}

func TestNoCallWritesInTheConfigFolder(t *testing.T) {
	for name, source := range map[string]string{
		"changed": `{"name": "m", "plugins": [{"type": "flannel", "new": 1}, {"type": "portmap"}]}`, "broken": "{", "absent": "",
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				n := hosttest.New(t)
				entry := n.Entry("flannel-win", fmt.Sprintf(`"source": %q, "skip": ["subnet-file", "network"]`, n.Path("net.d/10.conflist")))
				ours := `{"name": "n", "plugins": [` + entry + `]}`
				n.Write("net.d/00-hnsgate.conflist", ours)
				n.Write("net.d/99-nat.conf", `{"name": "nat", "type": "nat"}`)
				if source != "" {
					n.Write("net.d/10.conflist", source)
				}
				time.Sleep(time.Hour)
				before, _ := os.ReadDir(n.Path("net.d"))
				for _, verb := range []string{"ADD", "STATUS", "CHECK", "DEL", "GC"} {
					got := serve(t, n, profile.Flannel, verb, entry)
					if name == "changed" && (got.err != "" || !bytes.Contains(n.Started()[0].Stdin, []byte(`"new"`))) {
						t.Errorf("%s: %+v", verb, got)
					}
				}
				if after, _ := os.ReadDir(n.Path("net.d")); len(after) != len(before) {
					t.Errorf("the folder has %v", after)
				}
				if got := n.Read("net.d/00-hnsgate.conflist"); got != ours {
					t.Errorf("our config has become %s", got)
				}
			})
		})
	}
}

func TestAPluginsMessageLosesItsSecretsBeforeItIsShortened(t *testing.T) {
	config, _ := jsonobj.Parse([]byte(`{"log_level": "error", "pin": "swordfish", "datastore_type": "kubernetes"}`))
	for padding := 300; padding < 360; padding++ {
		said := "error getting kubernetes swordfish" + strings.Repeat(".", padding) + " https://u:hunter2hunter2@h " + strings.Repeat(".", 900)
		got := ownMessage(process.Output{Stderr: []byte(said)}, config)
		if !strings.HasPrefix(got, "error getting kubernetes [blank]") {
			t.Fatalf("the config's secret, and only that, should be blank: %s", got)
		}
		if strings.Contains(got, ":hu") {
			t.Fatalf("part of the URL's password is left: %s", got)
		}
	}
}

package windows

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hnsgate/hnsgate/test/agent"
	"github.com/hnsgate/hnsgate/test/build"
	"github.com/hnsgate/hnsgate/test/hnssim"
	"github.com/hnsgate/hnsgate/test/node"
)

const (
	// long is a timeout that no passing test reaches, so that ending at all shows "at once".
	long = `"timeout": 200`
	// slack covers starting processes under Wine on a busy machine. Speed is for the benchmarks.
	slack = 10 * time.Second
)

// deploy also checks in every test that HNS is only ever read.
func deploy(t *testing.T, d node.Deployment) node.Site {
	t.Parallel()
	return deployAlone(t, d)
}

// deployAlone is for tests that need both cores.
func deployAlone(t *testing.T, d node.Deployment) node.Site {
	s := node.Deploy(t, d)
	t.Cleanup(func() {
		if i := slices.IndexFunc(ownCalls(s), hnssim.Call.Writes); i >= 0 {
			t.Errorf("hnsgate wrote to HNS: %+v", ownCalls(s)[i])
		}
	})
	return s
}

func isOwn(c hnssim.Call) bool {
	return strings.Contains(c.Program, "-win.") || strings.Contains(c.Program, "hnsgate")
}

func ownCalls(s node.Site) []hnssim.Call {
	return slices.DeleteFunc(s.HNS.Calls(), func(c hnssim.Call) bool { return !isOwn(c) })
}

func succeeds(t *testing.T, r agent.Result) {
	t.Helper()
	if r.Err != "" {
		t.Fatalf("failed after %s: %s", r.Took(), r.Err)
	}
}

func getsAddress(t *testing.T, r agent.Result) {
	t.Helper()
	succeeds(t, r)
	if !strings.HasPrefix(r.IP, "10.42.2.") {
		t.Fatalf("the pod's address is %q", r.IP)
	}
}

func fails(t *testing.T, r agent.Result, code uint, words ...string) {
	t.Helper()
	if r.Err == "" || r.Code != code {
		t.Fatalf("want code %d, got %+v", code, r)
	}
	contains(t, r.Err, words...)
}

func timesOut(t *testing.T, r agent.Result, timeout time.Duration, words ...string) {
	t.Helper()
	fails(t, r, 11, append(words, "network is not ready after ")...)
	if r.Took() < timeout || r.Took() > timeout+slack || len(r.Err) > 700 || strings.Contains(r.Err, "\n") {
		t.Errorf("after %s: %q", r.Took(), r.Err)
	}
}

func contains(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("%q is not in:\n%s", word, text)
		}
	}
}

func exits(t *testing.T, out agent.Output, code int, words ...string) {
	t.Helper()
	if out.ExitCode != code {
		t.Fatalf("exit code %d, want %d:\n%s", out.ExitCode, code, out)
	}
	contains(t, out.String(), words...)
}

func noPods(t *testing.T, s node.Site) {
	t.Helper()
	if pods := s.Pods(); len(pods) > 0 {
		t.Fatalf("attached too early: %+v", pods)
	}
}

func awaitGone(t *testing.T, s node.Site, program string) {
	t.Helper()
	build.Eventually(t, "no "+program+" runs", func() bool { return len(s.Processes(program)) == 0 })
}

func direct(s node.Site, plugin, verb, config string) agent.Command {
	return agent.PluginCall(s.Exe(plugin), s.Bin, verb, config)
}

// asUTF16 returns ASCII text as Windows PowerShell saves it.
func asUTF16(text string) string {
	return "\xff\xfe" + strings.Join(strings.Split(text, ""), "\x00") + "\x00"
}

// install runs install with these flags and by default without the service, and has the runtime load what it wrote.
func install(t *testing.T, s node.Site, flags ...string) {
	t.Helper()
	exits(t, s.Run(append([]string{tool(s), "install", "--service=false"}, flags...)...), 0)
	succeeds(t, s.Call("RELOAD", ""))
}

func doctor(s node.Site, flags ...string) agent.Output {
	return s.Run(append([]string{tool(s), "doctor"}, flags...)...)
}

// says waits until a running program has printed the text.
func says(t *testing.T, p node.Process, text string) {
	t.Helper()
	var said string
	defer func() {
		if !strings.Contains(said, text) {
			t.Logf("it said:\n%s", said)
		}
	}()
	build.Eventually(t, "it says "+text, func() bool {
		said = p.Peek().String()
		return strings.Contains(said, text)
	})
}

// unwrapLines undoes doctor's line breaks.
func unwrapLines(out agent.Output) agent.Output {
	out.Stdout = strings.Join(strings.Fields(out.Stdout), " ")
	return out
}

const settingsFile = `C:\Program Files\hnsgate\settings.json`

func serviceProgram(s node.Site) string { return `C:\Program Files\hnsgate\` + s.Wrapper() + ".exe" }

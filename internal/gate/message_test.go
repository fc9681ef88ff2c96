package gate_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"unicode/utf8"

	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/internal/host/hosttest"
	"github.com/hnsgate/hnsgate/internal/sys/text"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

func TestMessage(t *testing.T) {
	type faults = []hosttest.Fault
	for _, tc := range []struct {
		name          string
		faults        faults
		setting, want string
	}{
		{"no file and no address", faults{hosttest.NoFile, hosttest.NoAddress}, "", "network is not ready after 20s: subnet-file: FILE does not exist; HNS network flannel.4096 " +
			"has management IP 192.0.2.10 but no adapter has it, so flanneld is stuck on that or has given up: check on it"},
		{"no file and no network", faults{hosttest.NoFile, hosttest.NoNetwork}, `"timeout": 1.5`, "network is not ready after 1.5s: subnet-file: FILE does not exist; " +
			"HNS network flannel.4096 does not exist, so flanneld has not got that far"},
		{"no file and a hung HNS", faults{hosttest.NoFile, hosttest.Hung}, "", "network is not ready after 20s: subnet-file: FILE does not exist; a query to HNS got no answer, which may be the cause"},
		{"a wait of under a second", faults{hosttest.NoFile}, `"timeout": 0.9`, "not ready: subnet-file: FILE does not exist; flanneld writes it"},
		{"one look at a hung HNS", faults{hosttest.Hung}, `"timeout": 0`, "not ready: hns: a query to HNS got no answer; "},
	} {
		t.Run(tc.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				n := hosttest.New(t, tc.faults...)
				msg, details := request(t, n, tc.setting).Wait(t.Context()).Message(n, "")
				if got := strings.ReplaceAll(msg+"; "+details, n.Path("subnet.env"), "FILE"); !strings.HasPrefix(got, tc.want) {
					t.Errorf("\n got %s\nwant %s", got, tc.want)
				}
			})
		})
	}
}

func TestAMessageIsOneShortLine(t *testing.T) {
	for _, seen := range []string{strings.Repeat("网\n", 900), "\xff\x1b[0m the network is\tnot ready"} {
		for _, remedy := range []string{"do this", strings.Repeat("é", 900) + " do this"} {
			o := gate.Outcome{Decision: gate.Decision{Cause: hnsready.Verdict{Check: "files", State: hnsready.Fails, Seen: seen + " is absent", Remedy: remedy}}}
			n := hosttest.New(t)
			msg, details := o.Message(n, "")
			got := fmt.Sprintf("%s; %s", msg, details)
			if len(got) > text.MaxEvent {
				t.Errorf("it has %d bytes: %q", len(got), got)
			}
			if !utf8.ValidString(got) || strings.ContainsAny(got, "\n\x1b") {
				t.Errorf("it is not one printable line: %q", got)
			}
			if strings.Contains(got, text.RetrySoon) {
				t.Errorf("it asks for a quick retry: %q", got)
			}
			if !strings.HasPrefix(msg, "not ready: files: ") || !strings.HasSuffix(msg, "is absent") {
				t.Errorf("the message has lost an end: %q", msg)
			}
			if !strings.HasSuffix(details, "do this") {
				t.Errorf("the remedy has lost its end: %q", details)
			}
		}
	}
}

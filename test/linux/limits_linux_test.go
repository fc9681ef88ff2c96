package linux

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/hnsgate/hnsgate/test/build"
	"github.com/hnsgate/hnsgate/test/local"
	"github.com/hnsgate/hnsgate/test/recorder"
)

// Each input is far past its limit. Memory is measured, because a cap on it would end the test's own processes too.
func TestInputPastALimitIsRefusedInLittleMemory(t *testing.T) {
	n, flannel := withRecorder(t)
	n.Write(local.SubnetFile, local.SubnetEnv)
	n.Write("net.d/10.conf", `{"name": "n", "type": "flannel", "a": `+strings.Repeat("[", 9000)+strings.Repeat("]", 9000)+"}")
	entry, dirs := n.Entry("flannel-win", ""), " --conf-dir "+n.Conf+" --bin-dir "+n.Bin
	for _, tc := range []struct {
		name               string
		args, stdin, flood string
		code               int
		want               string
	}{
		{"a huge config on stdin", "", `{"a": "` + strings.Repeat("x", 100e6), "", 1, "over the limit of 2 MiB"},
		{"a plugin floods stdout", "", entry, "stdout", 1, "printed over the limit of 4 MiB"},
		{"a plugin floods stderr", "", entry, "stderr", 0, "10.42.2.99"},
		{"too many Nodes", "doctor --nodes -" + dirs, `{"items": [` + strings.Repeat("{},", 3e6), "", 2, "over the limit of 50000 items"},
		{"a huge Node", "doctor --nodes -" + dirs, `{"items": [{"a": "` + strings.Repeat("x", 100e6), "", 2, "over the limit of 2 MiB"},
		{"a deeply nested source", "install --dry-run" + dirs, "", "", 1, "nested over 32 levels"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			build.Must(t, flannel.SetScript(recorder.Script{Flood: tc.flood}))
			// GNU time reports the peak of the program alone, without the process that it was forked from.
			cmd := exec.Command("/usr/bin/time", append([]string{"-qf%M", "-o", n.Path("peak"), n.Path("bin/flannel-win")}, strings.Fields(tc.args)...)...)
			if tc.args == "" {
				cmd.Env = n.Command("flannel-win", "ADD", "").Env
			}
			var stdout, stderr bytes.Buffer
			cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(tc.stdin), &stdout, &stderr
			_ = cmd.Run() // the exit code is checked
			peak, err := os.ReadFile(n.Path("peak"))
			build.Must(t, err)
			kib, err := strconv.Atoi(strings.TrimSpace(string(peak)))
			build.Must(t, err)
			said := fmt.Sprintf("%s%.200s", &stdout, &stderr)
			if cmd.ProcessState.ExitCode() != tc.code || !strings.Contains(said, tc.want) || kib > 90<<10 || tc.flood == "stderr" && stderr.Len() != 100e6 {
				t.Errorf("%s: exit code %d, %d KiB, %d bytes on stderr: %.300q", tc.want, cmd.ProcessState.ExitCode(), kib, stderr.Len(), said)
			}
		})
	}
}

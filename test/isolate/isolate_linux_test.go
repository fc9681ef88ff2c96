package isolate

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hnsgate/hnsgate/test/build"
)

func TestAChangedKernelSettingIsNamed(t *testing.T) {
	root := t.TempDir()
	write := func(name, value string) { build.Must(t, os.WriteFile(filepath.Join(root, name), []byte(value), 0o644)) }
	write("panic", "0\n")
	write("ns_last_pid", "1\n")
	before := kernelSettings(root)
	write("ns_last_pid", "2\n")
	build.Must(t, changes(before, kernelSettings(root)))
	write("panic", "10\n")
	if err := changes(before, kernelSettings(root)); err == nil || !strings.Contains(err.Error(), `panic has changed from "0" to "10"`) {
		t.Errorf("got %v", err)
	}
}

// markVariable makes the test's program play a suite that leaves a detached process and files, all of that name.
const markVariable = "UNTIDY_SUITE"

func TestMain(m *testing.M) {
	mark := os.Getenv(markVariable)
	if mark == "" {
		os.Exit(m.Run())
	}
	Enter()
	const untidy = `touch /run/$0 /var/lib/$0 $TMPDIR/$0; setsid sh -c 'sleep 600; :' $0 >/dev/null 2>&1 &`
	fmt.Println(exec.Command("sh", "-ec", untidy, mark).Run())
	time.Sleep(time.Minute)
}

func TestAnInterruptedSuiteLeavesNothing(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL} {
		mark := fmt.Sprint("untidy-", os.Getpid(), "-", int(signal))
		isRunning := func() bool {
			lines, _ := filepath.Glob("/proc/[0-9]*/cmdline")
			return slices.ContainsFunc(lines, func(path string) bool {
				line, _ := os.ReadFile(path) // it may have ended
				return strings.Contains(string(line), mark)
			})
		}
		suite := exec.Command(os.Args[0])
		suite.Env = append(os.Environ(), markVariable+"="+mark)
		out, err := suite.StdoutPipe()
		build.Must(t, err)
		build.Must(t, suite.Start())
		if line, _ := bufio.NewReader(out).ReadString('\n'); line != "<nil>\n" {
			t.Fatalf("the suite, which takes root, says %q", line)
		}
		build.Eventually(t, "its process runs", isRunning)
		build.Must(t, suite.Process.Signal(signal))
		if suite.Wait() == nil {
			t.Error("it has passed")
		}
		build.Eventually(t, "its process is gone", func() bool { return !isRunning() })
		for _, dir := range []string{"/run", "/var/lib", "/dev/shm", os.TempDir()} {
			if os.Remove(filepath.Join(dir, mark)) == nil {
				t.Errorf("it has left a file in %s", dir)
			}
		}
	}
}

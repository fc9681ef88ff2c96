package containerd

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/hnsgate/hnsgate/internal/sys/admin"
	"github.com/hnsgate/hnsgate/internal/sys/files"
	"github.com/hnsgate/hnsgate/internal/sys/process"
	"github.com/hnsgate/hnsgate/internal/sys/text"
)

// FindCrictl returns the crictl that was named, or the one beside the runtime or on the PATH.
// It passes over one that was not named and belongs to an ordinary user.
func FindCrictl(named string, r Runtime) (string, error) {
	tries := []string{named}
	if named == "" {
		tries = []string{filepath.Join(cmp.Or(r.ProgramDir, r.Bin), "crictl"), filepath.Join(r.Bin, "crictl"), "crictl"}
	}
	for _, try := range tries {
		if path, err := exec.LookPath(try); err == nil && (named != "" || admin.OwnsFile(path)) {
			return files.Abs(path), nil
		}
	}
	if named != "" {
		return "", fmt.Errorf("--repair needs crictl, and there is no program %s", named)
	}
	return "", fmt.Errorf("--repair needs crictl, and no administrator has put one in %s or on the PATH: "+
		"install it from the cri-tools project (k0s ships none), or pass --crictl", filepath.Dir(tries[0]))
}

const (
	listLimit = 10 * time.Second
	// stopLimit takes the place of crictl's default of 2 s, which would cancel a DEL on a busy HNS.
	stopLimit = 2 * time.Minute
)

// Crictl asks the runtime. Linking a CRI client instead would add gRPC to every pod's start.
type Crictl struct {
	Path     string
	Endpoint string // the runtime's, if its config gives one. crictl's own config is per user, and SYSTEM has none.
	Starter  process.Starter
}

// Sandbox is a pod's sandbox. Its labels and annotations are those that the pod had when the sandbox was made.
type Sandbox struct {
	ID       string
	State    string
	Metadata struct{ Namespace, Name string }

	Labels, Annotations map[string]string
}

// IsRunning is false for one that has finished, or is being stopped.
func (s Sandbox) IsRunning() bool { return s.State == "SANDBOX_READY" }

// Container is one that is running.
type Container struct {
	ID          string
	Annotations map[string]string
}

// Grace returns the container's termination grace period.
func (c Container) Grace() time.Duration {
	seconds, err := strconv.ParseUint(c.Annotations["io.kubernetes.pod.terminationGracePeriod"], 10, 31)
	if err != nil {
		return 30 * time.Second // as in Kubernetes
	}
	return time.Duration(seconds) * time.Second
}

// RunningSandboxes returns them by ID. Those of finished Jobs can be thousands, so no method asks for all.
func (c Crictl) RunningSandboxes(ctx context.Context) (map[string]Sandbox, error) {
	return c.sandboxes(ctx, "--state", "ready")
}

// Sandbox returns one, in any state. It is zero if the runtime does not have it.
func (c Crictl) Sandbox(ctx context.Context, id string) (Sandbox, error) {
	found, err := c.sandboxes(ctx, "--id", id)
	return found[id], err
}

// HasPod reports whether the runtime has a sandbox of this pod, in any state.
func (c Crictl) HasPod(ctx context.Context, namespace, name string) (bool, error) {
	exactly := func(text string) string { return "^" + regexp.QuoteMeta(text) + "$" }
	found, err := c.sandboxes(ctx, "--namespace", exactly(namespace), "--name", exactly(name))
	return len(found) > 0, err
}

func (c Crictl) sandboxes(ctx context.Context, filter ...string) (map[string]Sandbox, error) {
	var list struct{ Items []Sandbox }
	out, err := c.run(ctx, listLimit, append([]string{"pods", "--output", "json"}, filter...)...)
	if err == nil && (json.Unmarshal(out, &list) != nil || list.Items == nil) {
		err = errors.New("crictl printed no list of sandboxes")
	}
	sandboxes := map[string]Sandbox{}
	for _, s := range list.Items {
		sandboxes[s.ID] = s
	}
	return sandboxes, err
}

// Containers returns those of a sandbox.
func (c Crictl) Containers(ctx context.Context, sandbox string) ([]Container, error) {
	var list struct{ Containers []Container }
	out, err := c.run(ctx, listLimit, "ps", "--pod", sandbox, "--output", "json")
	if err == nil {
		err = json.Unmarshal(out, &list)
	}
	return list.Containers, err
}

// StopContainer asks a container to end, and kills it after the grace period.
func (c Crictl) StopContainer(ctx context.Context, id string, grace time.Duration) error {
	_, err := c.run(ctx, grace+listLimit, "stop", "--timeout", fmt.Sprint(int(grace.Seconds())), "--", id)
	return err
}

// StopSandbox kills its containers and tears down its network.
func (c Crictl) StopSandbox(ctx context.Context, id string) error {
	_, err := c.run(ctx, stopLimit, "stopp", id)
	return err
}

func (c Crictl) run(ctx context.Context, limit time.Duration, args ...string) ([]byte, error) {
	command := process.Command{Path: c.Path, Args: append([]string{"--timeout", limit.String()}, args...)}
	const endpointVariable = "CONTAINER_RUNTIME_ENDPOINT"
	if c.Endpoint != "" && os.Getenv(endpointVariable) == "" {
		command.Env = []string{endpointVariable + "=" + c.Endpoint}
	}
	out, err := process.Run(ctx, c.Starter, limit+5*time.Second, command)
	switch {
	case err != nil:
		err = fmt.Errorf("running crictl %s: %w", args[0], err)
	case out.Flooded:
		err = fmt.Errorf("crictl %s printed over the limit of %d MiB", args[0], process.MaxStdout>>20)
	case out.ExitCode != 0: // its warnings come first
		lines := strings.Split(strings.TrimSpace(string(out.Stderr)), "\n")
		err = fmt.Errorf("crictl exited with code %d: %s", out.ExitCode, text.Redact(lines[len(lines)-1]))
	}
	return out.Stdout, err
}

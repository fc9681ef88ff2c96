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

const (
	// listLimit bounds a question to the runtime.
	listLimit = 10 * time.Second
	// stopLimit takes the place of crictl's default of 2 s, which would cancel a DEL on a busy HNS.
	stopLimit = 2 * time.Minute
	// exitLimit is how long crictl may run on after its own timeout.
	exitLimit = 5 * time.Second
	// defaultGrace is the termination grace period of a pod that sets none.
	defaultGrace = 30 * time.Second

	endpointVariable = "CONTAINER_RUNTIME_ENDPOINT"
)

// FindCrictl returns the path of the crictl that was named, or else of the one beside the runtime or on the PATH.
// It passes over one that was not named and belongs to an ordinary user.
func FindCrictl(named string, r Runtime) (string, error) {
	if named != "" {
		path, err := exec.LookPath(named)
		if err != nil {
			return "", fmt.Errorf("--repair needs crictl, and there is no program %s", named)
		}
		return files.Abs(path), nil
	}
	besideRuntime := filepath.Join(cmp.Or(r.ProgramDir, r.Bin), "crictl")
	for _, try := range []string{besideRuntime, filepath.Join(r.Bin, "crictl"), "crictl"} {
		path, err := exec.LookPath(try)
		if err == nil && admin.OwnsFile(path) {
			return files.Abs(path), nil
		}
	}
	return "", fmt.Errorf("--repair needs crictl, and no administrator has put one in %s or on the PATH: "+
		"install it from the cri-tools project (k0s ships none), or pass --crictl", filepath.Dir(besideRuntime))
}

// Crictl asks the runtime. Linking a CRI client instead would add gRPC to every pod's start.
type Crictl struct {
	Path string
	// Endpoint is the runtime's, if its config gives one. crictl's own config is per user, and SYSTEM has none.
	Endpoint string
	Starter  process.Starter
}

// Sandbox is a pod's sandbox. Its labels and annotations are those that the pod had when the sandbox was made.
type Sandbox struct {
	ID          string
	State       string
	Metadata    struct{ Namespace, Name string }
	Labels      map[string]string
	Annotations map[string]string
}

// IsRunning reports whether the sandbox has neither finished nor begun to stop.
func (s Sandbox) IsRunning() bool { return s.State == "SANDBOX_READY" }

// Container is a running container.
type Container struct {
	ID          string
	Annotations map[string]string
}

// Grace returns the container's termination grace period.
func (c Container) Grace() time.Duration {
	seconds, err := strconv.ParseUint(c.Annotations["io.kubernetes.pod.terminationGracePeriod"], 10, 31)
	if err != nil {
		return defaultGrace
	}
	return time.Duration(seconds) * time.Second
}

// RunningSandboxes returns the running sandboxes by ID. Finished Jobs can leave thousands, so no method asks for all.
func (c Crictl) RunningSandboxes(ctx context.Context) (map[string]Sandbox, error) {
	return c.sandboxes(ctx, "--state", "ready")
}

// Sandbox returns the sandbox with this ID, in any state. It is zero if the runtime does not have it.
func (c Crictl) Sandbox(ctx context.Context, id string) (Sandbox, error) {
	found, err := c.sandboxes(ctx, "--id", id)
	return found[id], err
}

// HasPod reports whether the runtime has a sandbox of this pod, in any state.
func (c Crictl) HasPod(ctx context.Context, namespace, name string) (bool, error) {
	found, err := c.sandboxes(ctx, "--namespace", exactly(namespace), "--name", exactly(name))
	return len(found) > 0, err
}

// exactly returns the pattern that matches only this name.
func exactly(name string) string { return "^" + regexp.QuoteMeta(name) + "$" }

// sandboxes returns those that fit crictl's flags, by ID.
func (c Crictl) sandboxes(ctx context.Context, flags ...string) (map[string]Sandbox, error) {
	out, err := c.run(ctx, listLimit, append([]string{"pods", "--output", "json"}, flags...)...)
	if err != nil {
		return nil, err
	}
	var list struct{ Items []Sandbox }
	err = json.Unmarshal(out, &list)
	if err != nil || list.Items == nil {
		return nil, errors.New("crictl printed no list of sandboxes")
	}
	sandboxes := map[string]Sandbox{}
	for _, s := range list.Items {
		sandboxes[s.ID] = s
	}
	return sandboxes, nil
}

// Containers returns the running containers of a sandbox.
func (c Crictl) Containers(ctx context.Context, sandbox string) ([]Container, error) {
	out, err := c.run(ctx, listLimit, "ps", "--pod", sandbox, "--output", "json")
	if err != nil {
		return nil, err
	}
	var list struct{ Containers []Container }
	if err := json.Unmarshal(out, &list); err != nil {
		return nil, err
	}
	return list.Containers, nil
}

// StopContainer asks a container to end, and kills it after the grace period.
func (c Crictl) StopContainer(ctx context.Context, id string, grace time.Duration) error {
	seconds := strconv.Itoa(int(grace.Seconds()))
	_, err := c.run(ctx, grace+listLimit, "stop", "--timeout", seconds, "--", id)
	return err
}

// StopSandbox kills a sandbox's containers and tears down its network.
func (c Crictl) StopSandbox(ctx context.Context, id string) error {
	_, err := c.run(ctx, stopLimit, "stopp", id)
	return err
}

// run returns what crictl has printed to stdout.
func (c Crictl) run(ctx context.Context, limit time.Duration, args ...string) ([]byte, error) {
	command := process.Command{Path: c.Path, Args: append([]string{"--timeout", limit.String()}, args...)}
	if c.Endpoint != "" && os.Getenv(endpointVariable) == "" {
		command.Env = []string{endpointVariable + "=" + c.Endpoint}
	}
	out, err := process.Run(ctx, c.Starter, limit+exitLimit, command)
	if err != nil {
		return nil, fmt.Errorf("running crictl %s: %w", args[0], err)
	}
	if out.Flooded {
		return nil, fmt.Errorf("crictl %s printed over the limit of %d MiB", args[0], process.MaxStdout>>20)
	}
	if out.ExitCode != 0 {
		// Its warnings come first, and its error last.
		lines := strings.Split(strings.TrimSpace(string(out.Stderr)), "\n")
		return nil, fmt.Errorf("crictl exited with code %d: %s", out.ExitCode, text.Redact(lines[len(lines)-1]))
	}
	return out.Stdout, nil
}

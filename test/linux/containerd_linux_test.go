package linux

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	cri "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/hnsgate/hnsgate/test/build"
	"github.com/hnsgate/hnsgate/test/local"
	"github.com/hnsgate/hnsgate/test/netns"
)

const (
	pauseImage       = "localhost/pause:test"
	containerdConfig = `version = 2
[grpc]
  address = %q
[plugins."io.containerd.internal.v1.opt"]
  path = "/run/opt"
[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = %q
  restrict_oom_score_adj = true
  disable_apparmor = true
  [plugins."io.containerd.grpc.v1.cri".containerd]
    snapshotter = "native"
  [plugins."io.containerd.grpc.v1.cri".cni]
    bin_dir = %q
    conf_dir = %q
`
)

func TestARealContainerdCreatesASandboxWhileSubnetEnvIsLate(t *testing.T) {
	n := local.New(t, "flannel-win", "bridge", "host-local", "loopback")
	build.Copy(t, "linux", "flannel-0.4.0", n.Path("bin/flannel"))
	example, err := os.ReadFile(filepath.Join(build.Root(), "examples", "linux-flannel.conflist"))
	build.Must(t, err)
	n.Write("net.d/10-flannel.conflist", string(example))
	ns, client := startContainerd(t, n)

	sandbox := build.Go(func() string {
		created, err := client.RunPodSandbox(t.Context(), &cri.RunPodSandboxRequest{Config: &cri.PodSandboxConfig{
			Metadata: &cri.PodSandboxMetadata{Name: "web", Namespace: "default", Uid: "1"},
			Linux:    &cri.LinuxPodSandboxConfig{},
		}})
		if err != nil {
			t.Error(err)
		}
		return created.GetPodSandboxId()
	})
	build.Eventually(t, "the pod waits", func() bool {
		log := ns.Run("sh", "-c", "cat /var/log/hnsgate/hnsgate.log || true")
		return t.Failed() || strings.Contains(log, `"pod":"default/web"`) && strings.Contains(log, `"check":"subnet-file"`)
	})
	ns.Run("sh", "-c", `mkdir /run/flannel && printf %s "$0" >/run/flannel/subnet.env`, local.SubnetEnv)

	id := <-sandbox
	status, err := client.PodSandboxStatus(t.Context(), &cri.PodSandboxStatusRequest{PodSandboxId: id})
	build.Must(t, err)
	if s := status.GetStatus(); s.GetState() != cri.PodSandboxState_SANDBOX_READY || s.GetNetwork().GetIp() != "10.42.2.2" {
		t.Errorf("the sandbox: %v", s)
	}

	_, err = client.StopPodSandbox(t.Context(), &cri.StopPodSandboxRequest{PodSandboxId: id})
	build.Must(t, err)
	_, err = client.RemovePodSandbox(t.Context(), &cri.RemovePodSandboxRequest{PodSandboxId: id})
	build.Must(t, err)
	if left := ns.Run("ls", "/var/lib/cni/networks/cbr0") + ns.Run("ip", "link", "show", "type", "veth"); strings.Contains(left, "10.42.2.2") || strings.Contains(left, "veth") {
		t.Errorf("left behind: %s", left)
	}
}

func startContainerd(t *testing.T, n *local.Node) (*netns.Namespace, cri.RuntimeServiceClient) {
	ns := netns.New(t)
	for _, dir := range []string{"/run", "/var/lib", "/var/log"} {
		ns.Run("mount", "-t", "tmpfs", "none", dir)
	}
	socket := n.Path("containerd.sock")
	n.Write("config.toml", fmt.Sprintf(containerdConfig, socket, pauseImage, n.Bin, n.Conf))
	log, err := os.Create(n.Path("containerd.log"))
	build.Must(t, err)
	containerd := exec.Command("containerd", "--config", n.Path("config.toml"))
	containerd.Stderr = log
	ns.Start(containerd, syscall.SIGKILL)
	t.Cleanup(func() {
		_ = containerd.Process.Signal(syscall.SIGTERM)
		_, _ = containerd.Wait(), log.Close()
		if text, _ := os.ReadFile(log.Name()); t.Failed() {
			t.Logf("containerd's log:\n%s", text)
		}
	})

	conn, err := grpc.NewClient("unix://"+socket, grpc.WithTransportCredentials(insecure.NewCredentials()))
	build.Must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	client := cri.NewRuntimeServiceClient(conn)
	build.Eventually(t, "containerd has a pod network", func() bool { return isNetworkReady(t, client) })

	n.Write("pause.tar", local.Image(t, "linux", pauseImage, nil))
	ns.Run("ctr", "--address", socket, "--namespace", "k8s.io", "images", "import", "--snapshotter", "native", n.Path("pause.tar"))
	build.Eventually(t, "CRI knows the image", func() bool {
		image, _ := cri.NewImageServiceClient(conn).ImageStatus(t.Context(), &cri.ImageStatusRequest{Image: &cri.ImageSpec{Image: pauseImage}})
		return image.GetImage() != nil
	})
	return ns, client
}

// This takes the whole minute for which a source may be away.
func TestUnderARealContainerdOurConfigDoesNotOutliveItsSource(t *testing.T) {
	t.Parallel()
	const source, ours = "net.d/10-flannel.conflist", "net.d/00-hnsgate.conflist"
	const config = `{"name": "cbr0", "cniVersion": "0.4.0", "plugins": [{"type": "flannel"}]}`
	n := local.New(t, "flannel-win", "flannel", "bridge", "host-local", "loopback")
	n.Write(source, config)
	ns, client := startContainerd(t, n)
	hnsgate := func(command string) string {
		return ns.Run("sh", "-c", `"$0" $1 --conf-dir "$2" --bin-dir "$3" || true`, n.Path("bin/flannel-win"), command, n.Conf, n.Bin)
	}
	hnsgate("install --timeout 2 --skip boot,dns")
	installed, err := os.ReadFile(n.Path(ours))
	build.Must(t, err)

	watcher := exec.Command(n.Path("bin/flannel-win"), "install", "--watch", "--conf-dir", n.Conf, "--bin-dir", n.Bin)
	ns.Start(watcher, syscall.SIGKILL)
	stopWatching := sync.OnceFunc(func() { _, _ = watcher.Process.Kill(), watcher.Wait() })
	defer stopWatching()
	build.Must(t, os.Remove(n.Path(source)))
	removed := time.Now()
	for attempt := uint32(0); isNetworkReady(t, client); attempt++ {
		if time.Since(removed) > 90*time.Second {
			t.Fatal("containerd still calls the network ready")
		}
		_, err := client.RunPodSandbox(t.Context(), &cri.RunPodSandboxRequest{Config: &cri.PodSandboxConfig{
			Metadata: &cri.PodSandboxMetadata{Name: "web", Namespace: "default", Uid: "1", Attempt: attempt},
			Linux:    &cri.LinuxPodSandboxConfig{},
		}})
		if err == nil {
			t.Fatal("a pod has started without a source")
		}
		time.Sleep(2 * time.Second) // as kubelet does
	}
	if time.Since(removed) < time.Minute {
		t.Errorf("our config was withdrawn after %s", time.Since(removed))
	}
	stopWatching()
	if said := hnsgate("doctor --brief"); !strings.Contains(said, "there is no CNI config") {
		t.Errorf("doctor says %s", said)
	}

	n.Write(source, config)
	build.Eventually(t, "containerd has loaded the source", func() bool { return isNetworkReady(t, client) })
	said := hnsgate("install")
	if restored, _ := os.ReadFile(n.Path(ours)); string(restored) != string(installed) || !strings.HasPrefix(said, "skipping boot, dns;") {
		t.Errorf("install says %s, and has written %s", said, restored)
	}
}

func isNetworkReady(t *testing.T, client cri.RuntimeServiceClient) bool {
	status, _ := client.Status(t.Context(), &cri.StatusRequest{})
	return slices.ContainsFunc(status.GetStatus().GetConditions(), func(c *cri.RuntimeCondition) bool { return c.GetType() == cri.NetworkReady && c.GetStatus() })
}

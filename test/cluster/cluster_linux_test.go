package cluster

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/hnsgate/hnsgate/test/build"
	"github.com/hnsgate/hnsgate/test/local"
	"github.com/hnsgate/hnsgate/test/netns"
	"github.com/hnsgate/hnsgate/test/node"
)

// All paths are in the cluster's own mount namespace, and all addresses in its network namespace.
const (
	confDir    = "/var/lib/cni-conf"
	binDir     = "/var/lib/cni-bin"
	subnetFile = "/run/flannel/subnet.env"
	logFile    = "/var/log/hnsgate/hnsgate.log"
	runcFile   = "/var/lib/runc"
	slowDir    = "/run/slow-to-stop"
	nodeName   = "node-1"
	image      = "localhost/hnsgate:test" // also the pause image

	// STATUS is sent only for this version.
	flannelConfig = `{"name": "cbr0", "cniVersion": "1.1.0", "plugins": [{"type": "flannel", "delegate": {"isDefaultGateway": true}}]}`

	containerdConfig = `version = 3
[plugins.'io.containerd.internal.v1.opt']
  path = '/run/opt'
[plugins.'io.containerd.cri.v1.images']
  snapshotter = 'native'
  use_local_image_pull = true
  pinned_images.sandbox = '` + image + `'
[plugins.'io.containerd.cri.v1.runtime']
  restrict_oom_score_adj = true
  disable_apparmor = true
  cni = {conf_dir = '` + confDir + `', bin_dirs = ['` + binDir + `']}
  containerd.runtimes.runc = {runtime_type = 'io.containerd.runc.v2', options = {BinaryName = '` + runcFile + `'}}
`
	// The runtime's runc is slow to kill a sandbox that has a file in slowDir.
	runcScript = `#!/bin/sh
case " $* " in *" kill "*)
	for argument; do if [ -f "` + slowDir + `/$argument" ]; then sleep 2; fi; done
esac
exec runc "$@"
`
	kubeconfig = `{"apiVersion": "v1", "kind": "Config", "current-context": "c",
	"clusters": [{"name": "c", "cluster": {"server": "https://127.0.0.1:6443", "insecure-skip-tls-verify": true}}],
	"users": [{"name": "c", "user": {"token": "test"}}], "contexts": [{"name": "c", "context": {"cluster": "c", "user": "c"}}]}`

	kubeletConfig = `{"apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration",
	"authentication": {"anonymous": {"enabled": true}, "webhook": {"enabled": false}}, "authorization": {"mode": "AlwaysAllow"},
	"cgroupsPerQOS": false, "enforceNodeAllocatable": [], "failSwapOn": false, "localStorageCapacityIsolation": false,
	"makeIPTablesUtilChains": false, "oomScoreAdj": 0, "featureGates": {"KubeletInUserNamespace": true},
	"imageGCHighThresholdPercent": 100, "evictionHard": {"memory.available": "1Mi"}, "nodeStatusUpdateFrequency": "2s",
	"volumePluginDir": "/var/lib/kubelet-plugins"}`
)

// kubeletsKernelSettings are set for the whole machine by a kubelet that finds other values. So it gets plain files.
var kubeletsKernelSettings = map[string]string{
	"vm/overcommit_memory": "1", "vm/panic_on_oom": "0", "kernel/panic": "10", "kernel/panic_on_oops": "1",
	"kernel/keys/root_maxkeys": "1000000", "kernel/keys/root_maxbytes": "25000000",
}

// searchPath has what make cluster installs ahead of Debian's containerd 1.6.
var searchPath = []string{filepath.Join(build.Root(), ".build", "tools"), filepath.Join(build.Root(), ".build", "kubernetes", "bin")}

func tool(t *testing.T, name string) string {
	for _, dir := range searchPath {
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return path
		}
	}
	t.Fatalf("there is no %s; make cluster installs it", name)
	return ""
}

type cluster struct {
	t     *testing.T
	ns    *netns.Namespace
	files *local.Node
}

func startCluster(t *testing.T) *cluster {
	c := &cluster{t: t, ns: netns.New(t), files: local.New(t, "flannel", "bridge", "host-local", "loopback")}
	for _, dir := range []string{"/run", "/var/lib", "/var/log"} {
		c.ns.Run("mount", "-t", "tmpfs", "none", dir)
	}
	for setting, value := range kubeletsKernelSettings {
		c.write("/run/sys/"+setting, value+"\n")
		c.ns.Run("mount", "--bind", "/run/sys/"+setting, "/proc/sys/"+setting)
	}
	c.shell("ip link add eth0 type veth peer name wire; ip address add " + node.IP + "/24 dev eth0; ip link set wire up; ip link set eth0 up")
	c.ns.Run("cp", "-r", c.files.Bin, binDir)
	c.write(confDir+"/10-flannel.conflist", flannelConfig)
	c.write(subnetFile, local.SubnetEnv)
	c.write(runcFile, runcScript)
	c.ns.Run("chmod", "+x", runcFile)

	key, err := rsa.GenerateKey(rand.Reader, 2048)
	build.Must(t, err)
	for _, tc := range []struct{ name, content string }{
		{"config.toml", containerdConfig},
		{"kubeconfig", kubeconfig},
		{"kubelet.json", kubeletConfig},
		{"tokens", "test,admin,1,system:masters\n"},
		{"key", string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}))},
	} {
		c.files.Write(tc.name, tc.content)
	}
	path, access := c.files.Path, "--kubeconfig="+c.files.Path("kubeconfig")

	c.start(tool(t, "containerd"), "--config", path("config.toml"))
	t.Cleanup(func() { _, _ = c.try(tool(t, "crictl"), "--timeout=1m", "rmp", "--all", "--force") }) // containers outlive containerd
	c.start(tool(t, "etcd"), "--data-dir=/var/lib/etcd")
	c.start(tool(t, "kube-apiserver"), "--etcd-servers=http://127.0.0.1:2379", "--advertise-address="+node.IP, "--cert-dir=/var/lib/apiserver",
		"--token-auth-file="+path("tokens"), "--service-cluster-ip-range=10.43.0.0/24", "--allow-privileged", "--kubelet-preferred-address-types=InternalIP",
		"--service-account-issuer=test", "--service-account-key-file="+path("key"), "--service-account-signing-key-file="+path("key"),
		"--disable-admission-plugins=ServiceAccount")
	c.importImage(image, build.Program(t, "linux", "flannel-win"))
	c.await("get --raw /readyz", "ok")
	c.start(tool(t, "kube-controller-manager"), access, "--leader-elect=false", "--secure-port=0", "--controllers=daemonset,garbagecollector,nodelifecycle")
	c.start(tool(t, "kube-scheduler"), access, "--leader-elect=false", "--secure-port=0")
	c.start(tool(t, "kubelet"), access, "--config="+path("kubelet.json"), "--node-ip="+node.IP, "--hostname-override="+nodeName)
	c.awaitNode("True")
	return c
}

// importImage gives containerd an image that has the program as /flannel-win.
func (c *cluster) importImage(name, program string) {
	content, err := os.ReadFile(program)
	build.Must(c.t, err)
	c.files.Write("image.tar", local.Image(c.t, "linux", name, map[string]string{"flannel-win": string(content)}))
	build.Eventually(c.t, "containerd has "+name, func() bool {
		_, err := c.try("ctr", "--namespace", "k8s.io", "images", "import", "--snapshotter", "native", c.files.Path("image.tar"))
		return err == nil
	})
}

func (c *cluster) environment() []string {
	return []string{"PATH=" + strings.Join(append(searchPath, os.Getenv("PATH")), ":"), "KUBECONFIG=" + c.files.Path("kubeconfig"), "HOME=" + c.files.Path("home")}
}

// start runs a program until stop is called or the test ends. output returns what it has printed.
func (c *cluster) start(program string, args ...string) (output func() string, stop func()) {
	log, err := os.CreateTemp(c.files.Path(""), "log")
	build.Must(c.t, err)
	cmd := exec.Command(program, args...)
	cmd.Env, cmd.Stdout, cmd.Stderr = c.environment(), log, log
	c.ns.Start(cmd, syscall.SIGKILL)
	output = func() string {
		text, _ := os.ReadFile(log.Name())
		return string(text)
	}
	stop = sync.OnceFunc(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait() // It was killed.
		_ = log.Close()
		if c.t.Failed() {
			text := output()
			c.t.Logf("%s ends with:\n%s", filepath.Base(program), text[max(len(text)-2000, 0):])
		}
	})
	c.t.Cleanup(stop)
	return output, stop
}

func (c *cluster) try(program string, args ...string) (out string, err error) {
	c.ns.Do(func() error {
		out, err = build.Run("", c.environment(), program, args...)
		return nil
	})
	return out, err
}

func (c *cluster) shell(script string) string { return c.ns.Run("sh", "-ec", script) }

func (c *cluster) write(path, content string) {
	c.ns.Run("sh", "-ec", `mkdir -p "${0%/*}"; printf %s "$1" >"$0"`, path, content)
}

func (c *cluster) read(path string) string {
	out, _ := c.try("cat", path)
	return out
}

func (c *cluster) kubectl(args string) string {
	c.t.Helper()
	out, err := c.try(tool(c.t, "kubectl"), strings.Fields(args)...)
	build.Must(c.t, err)
	return out
}

func (c *cluster) apply(manifest, flags string) {
	c.t.Helper()
	c.files.Write("manifest", manifest)
	c.kubectl("apply -f " + c.files.Path("manifest") + " " + flags)
}

// await runs kubectl until its output matches.
func (c *cluster) await(args, pattern string) {
	c.t.Helper()
	c.awaitThat(args, pattern, regexp.MustCompile(pattern).MatchString)
}

// awaitThat runs kubectl until it succeeds with an output that is as wanted.
func (c *cluster) awaitThat(args, wanted string, isWanted func(string) bool) {
	c.t.Helper()
	out, found := "", false
	defer func() {
		if !found {
			c.t.Logf("its last output was %q", out)
		}
	}()
	build.Eventually(c.t, "kubectl "+args+" shows "+wanted, func() bool {
		var err error
		out, err = c.try(tool(c.t, "kubectl"), strings.Fields(args)...)
		found = err == nil && isWanted(out)
		if !found {
			time.Sleep(500 * time.Millisecond)
		}
		return found
	})
}

func (c *cluster) awaitNode(ready string) {
	c.t.Helper()
	c.await(`get node `+nodeName+` -o jsonpath={.status.conditions[?(@.type=="Ready")].status}`, ready)
}

// runPod creates a pod that no taint keeps off the node.
func (c *cluster) runPod(name string, metadata ...string) {
	c.t.Helper()
	c.apply(fmt.Sprintf(`{"apiVersion": "v1", "kind": "Pod", "metadata": {%s}, "spec": {"nodeName": %q, "terminationGracePeriodSeconds": 0,
		"tolerations": [{"operator": "Exists"}], "containers": [{"name": "c", "image": %q}]}}`, strings.Join(append(metadata, fmt.Sprintf(`"name": %q`, name)), ","), nodeName, image), "")
}

// runningPod is what kubelet reports of a pod whose container is ready.
type runningPod struct {
	address  string
	restarts int
}

// awaitPod waits until a pod is ready, at an address that is none of the former ones.
func (c *cluster) awaitPod(name string, formerAddresses ...string) (pod runningPod) {
	c.t.Helper()
	const fields = " -o jsonpath={.status.containerStatuses[0].ready},{.status.containerStatuses[0].restartCount},{.status.podIP}"
	c.awaitThat("get pod "+name+fields, "a ready pod with a new address", func(out string) bool {
		_, err := fmt.Sscanf(out, "true,%d,%s", &pod.restarts, &pod.address)
		return err == nil && strings.HasPrefix(pod.address, "10.42.2.") && !slices.Contains(formerAddresses, pod.address)
	})
	return pod
}

// awaitFirstRun returns the address of a pod that must have started without a restart.
func (c *cluster) awaitFirstRun(name string) string {
	c.t.Helper()
	pod := c.awaitPod(name)
	if pod.restarts != 0 {
		c.t.Errorf("%s was restarted %d times", name, pod.restarts)
	}
	return pod.address
}

func (c *cluster) answers(address string) bool {
	_, err := c.try("/bin/busybox", "ping", "-c1", "-W1", address)
	return err == nil
}

// sandboxesOf returns the IDs of a pod's sandboxes that are ready.
func (c *cluster) sandboxesOf(pod string) []string {
	c.t.Helper()
	out, err := c.try(tool(c.t, "crictl"), "--timeout=1m", "pods", "--quiet", "--state=ready", "--name=^"+pod+"$")
	build.Must(c.t, err)
	return regexp.MustCompile(`(?m)^[0-9a-f]{64}$`).FindAllString(out, -1)
}

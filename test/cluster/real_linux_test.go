package cluster

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hnsgate/hnsgate/test/build"
	"github.com/hnsgate/hnsgate/test/local"
)

var folders = []string{"--conf-dir", confDir, "--bin-dir", binDir}

// The parts share one cluster, and each leaves it without hnsgate.
func TestOnARealCluster(t *testing.T) {
	c := startCluster(t)
	c.acceptsTheWindowsManifests()
	c.repairsACutOffPod()
	c.rollsOutTheChart()
}

func (c *cluster) acceptsTheWindowsManifests() {
	for _, mode := range []string{"observe", "enforce", "off"} {
		for _, more := range []string{"cni=flannel", `cni=calico,repair=true,holdForHostIP=true,metricsFile=C:/m/h.prom,nodeSelector.canary=true,maxUnavailable=25%`} {
			c.apply(render(c.t, "--set", "mode="+mode+","+more), "--dry-run=server --validate=strict")
		}
	}
}

func (c *cluster) repairsACutOffPod() {
	t, wrapper := c.t, build.Program(c.t, "linux", "flannel-win")
	c.runPod("web")
	before := c.awaitFirstRun("web")
	link := regexp.MustCompile(`veth\w+`).FindString(c.shell("ip link show master cni0"))
	c.runPod("neighbour")
	neighbour := c.awaitFirstRun("neighbour")
	if !c.answers(before) {
		t.Fatalf("%s does not answer", before)
	}

	c.ns.Run("ip", "link", "del", link)
	out, err := c.try(wrapper, append([]string{"doctor", "--brief"}, folders...)...)
	if err == nil || !strings.Contains(out, "1 of 2: default/web ("+before+"): its link "+link+" is gone") || c.answers(before) {
		t.Fatalf("doctor, with hnsgate never installed: %s", out)
	}

	// containerd kills the containers before the sandbox, and kubelet may restart one in between. The slow stop
	// gives it the time to. The restart count is therefore kubelet's affair, and the sandboxes are what is counted.
	lostSandbox, neighbourSandboxes := c.sandboxesOf("web")[0], c.sandboxesOf("neighbour")
	c.write(slowDir+"/"+lostSandbox, "")

	// It finds crictl beside the running containerd.
	output, stop := c.start("env", append([]string{"PATH=", wrapper, "install", "--watch", "--repair"}, folders...)...)
	if after := c.awaitPod("web", before).address; !c.answers(after) {
		t.Errorf("the pod's new address %s does not answer", after)
	}
	if now := c.sandboxesOf("web"); len(now) != 1 || now[0] == lostSandbox {
		t.Errorf("the sandbox %s became %v", lostSandbox, now)
	}
	build.Eventually(t, "the watcher tells of the repair", func() bool { return strings.Contains(output(), "repaired default/web") })
	if strings.Count(output(), "repaired default/") != 1 {
		t.Errorf("there was more than one repair:\n%s", output())
	}
	if c.awaitFirstRun("neighbour") != neighbour || !c.answers(neighbour) || !slices.Equal(c.sandboxesOf("neighbour"), neighbourSandboxes) {
		t.Errorf("the neighbour was touched:\n%s", output())
	}
	stop()
	c.ns.Run(wrapper, append([]string{"uninstall"}, folders...)...)
}

// forLinux patches only what is particular to Windows: the program's path, the selector, and how the pod reaches the host.
func forLinux(manifest string) string {
	manifest = regexp.MustCompile(`%CONTAINER_SANDBOX_MOUNT_POINT%[^"]*`).ReplaceAllString(manifest, "/flannel-win")
	manifest = regexp.MustCompile(`(?s)securityContext:.*?SYSTEM`).ReplaceAllString(manifest,
		"volumes: [{name: lib, hostPath: {path: /var/lib}}, {name: log, hostPath: {path: /var/log}}, {name: run, hostPath: {path: /run}}]")
	return strings.NewReplacer(`os: "windows"`, "os: linux", "          resources:",
		"          volumeMounts: [{name: lib, mountPath: /var/lib}, {name: log, mountPath: /var/log}, {name: run, mountPath: /run}]\n          resources:").Replace(manifest)
}

func (c *cluster) rollsOutTheChart() {
	const (
		ours     = confDir + "/00-hnsgate.conflist"
		selected = " -n kube-system -l app.kubernetes.io/name=hnsgate"
	)
	t := c.t
	rollOut := func(mode string) {
		c.apply(forLinux(render(t, "--set", "image="+image+",mode="+mode+",extraArgs={"+strings.Join(folders, ",")+"}")), "")
		c.kubectl("rollout status -n kube-system daemonset/hnsgate --timeout=90s")
	}
	awaitProbe := func(ready string) {
		c.await("get pods -o jsonpath={.items[*].status.containerStatuses[0].ready}"+selected, "^"+ready+"$")
	}

	// A cut-off subnet.env fails a check, but flannel takes it.
	rollOut("observe")
	c.write(subnetFile, strings.TrimSuffix(local.SubnetEnv, "ue\n"))
	c.runPod("observed")
	c.awaitFirstRun("observed")
	awaitProbe("false")
	c.await("get events -n kube-system", "Readiness probe failed: subnet-file: ")
	c.await("logs"+selected, "pod default/observed would have been held: subnet-file: ")
	c.awaitNode("True")
	c.write(subnetFile, local.SubnetEnv)
	awaitProbe("true")

	rollOut("enforce")
	if c.await("logs"+selected, "the node is ready"); strings.Contains(c.read(ours), "onTimeout") {
		t.Fatalf("it still observes: %s", c.read(ours))
	}
	c.ns.Run("rm", subnetFile)
	c.awaitNode("False") // by STATUS
	awaitProbe("false")
	c.write(subnetFile, local.SubnetEnv)
	c.awaitNode("True")
	awaitProbe("true")

	// The watcher, or the first STATUS or ADD, takes up a renamed source, and containerd reloads.
	c.ns.Run("mv", confDir+"/10-flannel.conflist", confDir+"/20-flannel.conflist")
	c.runPod("renamed")
	c.awaitFirstRun("renamed")

	c.ns.Run("rm", subnetFile) // an unready node must not stall the removal
	awaitProbe("false")
	rollOut("off")
	c.await("logs"+selected, "stays at "+logFile)
	if c.read(ours) != "" || c.read(binDir+"/flannel-win") != "" {
		t.Errorf("left: %s", c.shell("ls "+confDir+" "+binDir))
	}
	c.write(subnetFile, local.SubnetEnv)
	c.runPod("unwrapped")
	c.awaitFirstRun("unwrapped")
	c.await("get pods -o jsonpath={.items[*].status.containerStatuses[0].restartCount}"+selected, "^0$")
}

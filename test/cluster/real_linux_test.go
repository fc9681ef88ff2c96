package cluster

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hnsgate/hnsgate/test/build"
)

var folders = []string{"--conf-dir", confDir, "--bin-dir", binDir}

// The parts share one cluster, and each but the last leaves it without hnsgate.
func TestOnARealCluster(t *testing.T) {
	c := startCluster(t)
	c.acceptsTheWindowsManifests()
	c.repairsACutOffPod()
	c.rollsOutTheChart()
	c.upgradesAndRollsBack()
}

func (c *cluster) acceptsTheWindowsManifests() {
	for _, mode := range []string{"observe", "enforce", "off"} {
		for _, more := range []string{"cni=flannel", usualValues, `cni=calico,repair=true,holdForHostIP=true,metricsFile=C:/m/h.prom,nodeSelector.canary=true,maxUnavailable=25%`} {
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
	links := regexp.MustCompile(`veth\w+`).FindAllString(c.shell("ip link show master cni0"), -1)
	c.runPod("spared", `"annotations": {"hnsgate/repair": "false"}`)
	c.awaitFirstRun("spared")
	sparedLink := slices.DeleteFunc(regexp.MustCompile(`veth\w+`).FindAllString(c.shell("ip link show master cni0"), -1),
		func(name string) bool { return slices.Contains(links, name) })[0]
	if !c.answers(before) {
		t.Fatalf("%s does not answer", before)
	}

	c.ns.Run("ip", "link", "del", link)
	out, err := c.try(wrapper, append([]string{"doctor", "--brief"}, folders...)...)
	if err == nil || !strings.Contains(out, "1 of 3 pods: default/web ("+before+"): its link "+link+" is gone") || c.answers(before) {
		t.Fatalf("doctor, with hnsgate never installed: %s", out)
	}

	// containerd kills the containers before the sandbox, and kubelet may restart one in between. The slow stop
	// gives it the time to. The restart count is therefore kubelet's affair, and the sandboxes are what is counted.
	lostSandbox, neighbourSandboxes := c.sandboxesOf("web")[0], c.sandboxesOf("neighbour")
	c.write(slowDir+"/"+lostSandbox, "")

	c.ns.Run("ip", "link", "del", sparedLink)
	sparedSandboxes := c.sandboxesOf("spared")

	// It finds crictl beside the running containerd.
	output, stop := c.start("env", append([]string{"PATH=", wrapper, "install", "--watch", "--repair"}, folders...)...)
	if after := c.awaitPod("web", before).address; !c.answers(after) {
		t.Errorf("the pod's new address %s does not answer", after)
	}
	if now := c.sandboxesOf("web"); len(now) != 1 || now[0] == lostSandbox {
		t.Errorf("the sandbox %s became %v", lostSandbox, now)
	}
	build.Eventually(t, "the watcher reports the repair", func() bool { return strings.Contains(output(), "repaired default/web") })
	if strings.Count(output(), "repaired default/") != 1 {
		t.Errorf("there was more than one repair:\n%s", output())
	}
	if c.awaitFirstRun("neighbour") != neighbour || !c.answers(neighbour) || !slices.Equal(c.sandboxesOf("neighbour"), neighbourSandboxes) {
		t.Errorf("the neighbour was touched:\n%s", output())
	}
	if !strings.Contains(output(), "default/spared is not repaired") || !slices.Equal(c.sandboxesOf("spared"), sparedSandboxes) {
		t.Errorf("the annotated pod was not spared:\n%s", output())
	}
	c.kubectl("delete pod spared")
	stop()
	c.ns.Run(wrapper, append([]string{"uninstall"}, folders...)...)
}

package cluster

import (
	"regexp"
	"strings"
	"time"

	"github.com/hnsgate/hnsgate/test/build"
)

func (c *cluster) withdrawsOnlyWhenItsPodIsDeleted() {
	const (
		ours     = confDir + "/00-hnsgate.conflist"
		selected = " -n kube-system -l app.kubernetes.io/name=hnsgate"
	)
	t, chart := c.t, c.chartForLinux()
	install := func() {
		c.helm("install", "hnsgate", chart, "--set", "mode=enforce,image="+image+",extraArgs={"+strings.Join(folders, ",")+"}")
		c.await("logs"+selected, "the node is ready")
	}
	install()

	// The off switch works under the chart's watcher, and stays.
	c.ns.Run(binDir+"/flannel-win", append([]string{"install", "--observe", "--skip", "dns"}, folders...)...)
	time.Sleep(3 * time.Second)
	if config := c.read(ours); !strings.Contains(config, "delegate\",") {
		t.Fatalf("the watcher has undone --observe: %s", config)
	}

	// A signal, as at a reboot, leaves the config. The pod sets its own values when it starts again.
	out, err := c.try(tool(t, "crictl"), "--timeout=1m", "ps", "--quiet", "--name=^install$")
	build.Must(t, err)
	_, err = c.try(tool(t, "crictl"), "--timeout=1m", "stop", "--timeout=30", regexp.MustCompile(`(?m)^[0-9a-f]{64}$`).FindString(out))
	build.Must(t, err)
	c.await("get pods -o jsonpath={.items[*].status.containerStatuses[0].restartCount}"+selected, "^1$")
	build.Eventually(t, "the pod enforces again", func() bool { return !strings.Contains(c.read(ours), "onTimeout") })
	if log := c.read(logFile); strings.Contains(log[strings.LastIndex(log, "onTimeout"):], "withdraw") || c.read(ours) == "" {
		t.Fatalf("a signal has withdrawn the config: %s", log)
	}

	c.helm("uninstall", "hnsgate")
	c.await("get pods -o name"+selected, "^$")
	if c.read(ours) != "" || c.read(ours+".withdrawn") == "" {
		t.Fatalf("after helm uninstall: %s", c.shell("ls "+confDir))
	}
	c.ns.Run("rm", binDir+"/flannel-win") // as an upgrade of RKE2 does
	c.runPod("after-the-upgrade")
	c.awaitFirstRun("after-the-upgrade")

	install()
	if config := c.read(ours); !strings.Contains(config, `"dns"`) || c.read(ours+".withdrawn") != "" {
		t.Errorf("the next pod has restored %s", config)
	}
	c.helm("uninstall", "hnsgate")
}

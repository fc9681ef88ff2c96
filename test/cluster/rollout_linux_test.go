package cluster

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/hnsgate/hnsgate/test/build"
	"github.com/hnsgate/hnsgate/test/local"
)

// chartForLinux copies the chart, and patches only what is particular to Windows: the program's path, the selector,
// how the pod reaches the host, and the service. So here the pod is the watcher.
func (c *cluster) chartForLinux() string {
	const dir = "chart"
	file := dir + "/templates/daemonset.yaml"
	build.Must(c.t, os.RemoveAll(c.files.Path(dir)))
	build.Must(c.t, os.CopyFS(c.files.Path(dir), os.DirFS(filepath.Join(build.Root(), "deploy", "chart"))))
	original, err := os.ReadFile(c.files.Path(file))
	build.Must(c.t, err)
	template := regexp.MustCompile(`%%CONTAINER_SANDBOX_MOUNT_POINT%%\S*\.exe`).ReplaceAllString(string(original), "/%s-win")
	template = regexp.MustCompile(`(?s)securityContext:.*?SYSTEM`).ReplaceAllString(template,
		"volumes: [{name: lib, hostPath: {path: /var/lib}}, {name: log, hostPath: {path: /var/log}}, {name: run, hostPath: {path: /run}}]")
	c.files.Write(file, strings.NewReplacer(`"--service" `, "", `os" "windows"`, `os" "linux"`, "          resources:",
		"          volumeMounts: [{name: lib, mountPath: /var/lib}, {name: log, mountPath: /var/log}, {name: run, mountPath: /run}]\n          resources:").Replace(template))
	return c.files.Path(dir)
}

func (c *cluster) helm(args ...string) {
	c.t.Helper()
	_, err := c.try(tool(c.t, "helm"), append(args, "-n", "kube-system")...)
	build.Must(c.t, err)
}

// rollsOutTheChart runs the commands of docs/fleet.md.
func (c *cluster) rollsOutTheChart() {
	const (
		ours     = confDir + "/00-hnsgate.conflist"
		selected = " -n kube-system -l app.kubernetes.io/name=hnsgate"
	)
	t, chart := c.t, c.chartForLinux()
	values := "image=" + image + ",extraArgs={" + strings.Join(folders, ",") + "}"
	upgrade := func(release, values string) {
		c.helm("upgrade", release, chart, "--reuse-values", "--set", values)
		c.kubectl("rollout status -n kube-system daemonset/" + release + " --timeout=90s")
	}
	awaitProbe := func(ready string) {
		c.await("get pods -o jsonpath={.items[*].status.containerStatuses[0].ready}"+selected, "^"+ready+"$")
	}
	awaitMode := func(release string, observing bool) {
		t.Helper()
		c.await("get pods -n kube-system -l app.kubernetes.io/part-of=hnsgate -o name", `^pod/`+release+`-\w+\n$`)
		c.await("logs -n kube-system -l app.kubernetes.io/name="+release, "the node is ready")
		if config := c.read(ours); config == "" || strings.Contains(config, "onTimeout") != observing {
			t.Fatalf("%s has installed %q", release, config)
		}
	}

	c.helm("install", "hnsgate", chart, "--set", values)
	awaitProbe("true")
	c.kubectl("wait -n kube-system pod -l app.kubernetes.io/part-of=hnsgate --field-selector spec.nodeName=" + nodeName + " --for=condition=Ready --timeout=90s")

	// A cut-off subnet.env fails a check, but flannel takes it.
	c.write(subnetFile, strings.TrimSuffix(local.SubnetEnv, "ue\n"))
	c.runPod("observed")
	c.awaitFirstRun("observed")
	awaitProbe("false")
	c.await("get events -n kube-system", "Readiness probe failed: subnet-file: ")
	c.await("logs"+selected, "pod default/observed would have been held: subnet-file: ")
	c.awaitNode("True")
	c.write(subnetFile, local.SubnetEnv)
	awaitProbe("true")

	// The node moves to a canary that enforces, and back. The new watcher may start before the old one has ended.
	c.kubectl("label node " + nodeName + " hnsgate=stable")
	upgrade("hnsgate", "nodeSelector.hnsgate=stable")
	c.helm("install", "hnsgate-canary", chart, "--set", values+",mode=enforce,nodeSelector.hnsgate=canary")
	c.kubectl("label node " + nodeName + " --overwrite hnsgate=canary")
	awaitMode("hnsgate-canary", false)
	c.kubectl("label node " + nodeName + " --overwrite hnsgate=stable")
	awaitMode("hnsgate", true)
	c.helm("uninstall", "hnsgate-canary")

	upgrade("hnsgate", "mode=enforce")
	awaitMode("hnsgate", false)
	c.ns.Run("rm", subnetFile)
	c.awaitNode("False") // by STATUS
	awaitProbe("false")
	c.write(subnetFile, local.SubnetEnv)
	c.awaitNode("True")
	awaitProbe("true")

	// A roll-out that goes wrong takes nothing away.
	c.helm("upgrade", "hnsgate", chart, "--reuse-values", "--set", "skip={bot}")
	c.await("logs"+selected, `the nearest valid one is "boot"`)
	if c.read(ours) == "" {
		t.Fatal("the gate has gone with its pod")
	}
	c.helm("upgrade", "hnsgate", chart, "--reuse-values", "--set", "skip={dns}")
	c.await("logs"+selected, "the node is ready")

	// The off switch works under the chart's watcher.
	c.ns.Run(binDir+"/flannel-win", "install", "--observe")
	c.await("logs"+selected, "settings: mode observe")
	if !strings.Contains(c.read(ours), "onTimeout") {
		t.Fatalf("the watcher has undone --observe: %s", c.read(ours))
	}

	// The watcher takes up a renamed source, and containerd reloads.
	c.ns.Run("mv", confDir+"/10-flannel.conflist", confDir+"/20-flannel.conflist")
	c.runPod("renamed")
	c.awaitFirstRun("renamed")

	c.ns.Run("rm", subnetFile) // an unready node must not stall the removal
	awaitProbe("false")
	upgrade("hnsgate", "mode=off")
	c.await("logs"+selected, "stays at "+logFile)
	if c.read(ours) != "" || c.read(binDir+"/flannel-win") != "" {
		t.Errorf("left: %s", c.shell("ls "+confDir+" "+binDir))
	}
	c.write(subnetFile, local.SubnetEnv)
	c.runPod("unwrapped")
	c.awaitFirstRun("unwrapped")
	c.await("get pods -o jsonpath={.items[*].status.containerStatuses[0].restartCount}"+selected, "^0$")
	c.helm("uninstall", "hnsgate")
	c.await("get pods -o name"+selected, "^$")
}

package cluster

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/hnsgate/hnsgate/test/build"
	"github.com/hnsgate/hnsgate/test/local"
)

const (
	ourConfig    = confDir + "/00-hnsgate.conflist"
	releasesPods = " -n kube-system -l app.kubernetes.io/name=hnsgate"
	folderValues = "extraArgs={--conf-dir," + confDir + ",--bin-dir," + binDir + "}"
)

// chartForLinux copies the chart, and returns its path. It patches only what is particular
// to Windows: the program's path, the selector, how the pod reaches the host, and the service. So here the pod is the
// watcher. It also probes more often, to spare the test half a minute at each change.
func (c *cluster) chartForLinux() string {
	const name = "chart"
	file := name + "/templates/daemonset.yaml"
	build.Must(c.t, os.CopyFS(c.files.Path(name), os.DirFS(filepath.Join(build.Root(), "deploy", "chart"))))
	original, err := os.ReadFile(c.files.Path(file))
	build.Must(c.t, err)
	template := regexp.MustCompile(`%%CONTAINER_SANDBOX_MOUNT_POINT%%\S*\.exe`).ReplaceAllString(string(original), "/%s-win")
	template = regexp.MustCompile(`(?s)securityContext:.*?SYSTEM`).ReplaceAllString(template,
		"volumes: [{name: lib, hostPath: {path: /var/lib}}, {name: log, hostPath: {path: /var/log}}, {name: run, hostPath: {path: /run}}]")
	const mounts = "          volumeMounts: [{name: lib, mountPath: /var/lib}, {name: log, mountPath: /var/log}, {name: run, mountPath: /run}]\n"
	c.files.Write(file, strings.NewReplacer(
		`"--service" `, "",
		`os" "windows"`, `os" "linux"`,
		"periodSeconds: 30", "periodSeconds: 5",
		"          resources:", mounts+"          resources:",
	).Replace(template))
	return c.files.Path(name)
}

func (c *cluster) helm(args ...string) {
	c.t.Helper()
	_, err := c.try(tool(c.t, "helm"), append(args, "-n", "kube-system")...)
	build.Must(c.t, err)
}

// setValues changes the release hnsgate, and does not wait.
func (c *cluster) setValues(values string) {
	c.t.Helper()
	c.helm("upgrade", "hnsgate", c.files.Path("chart"), "--reuse-values", "--set", values)
}

// upgrade changes the release hnsgate, and waits for the roll-out.
func (c *cluster) upgrade(values string) {
	c.t.Helper()
	c.setValues(values)
	c.kubectl("rollout status -n kube-system daemonset/hnsgate --timeout=180s")
}

func (c *cluster) awaitProbe(ready string) {
	c.t.Helper()
	c.await("get pods -o jsonpath={.items[*].status.containerStatuses[0].ready}"+releasesPods, "^"+ready+"$")
}

// awaitMode waits until the node's only pod is the release's and has looked at the node, and our config is in the mode.
func (c *cluster) awaitMode(release, mode string) {
	c.t.Helper()
	c.await("get pods -n kube-system -l app.kubernetes.io/part-of=hnsgate -o name", `^pod/`+release+`-\w+\n$`)
	c.await("logs --tail=-1 -n kube-system -l app.kubernetes.io/name="+release, "(?s)settings: mode "+mode+".*the node is ready")
	if !c.configIsIn(mode) {
		c.t.Fatalf("%s has installed %q", release, c.read(ourConfig))
	}
}

func (c *cluster) configIsIn(mode string) bool {
	config := c.read(ourConfig)
	return config != "" && strings.Contains(config, "onTimeout") == (mode == "observe")
}

func (c *cluster) awaitConfig(mode string) {
	c.t.Helper()
	build.Eventually(c.t, "our config is in mode "+mode, func() bool { return c.configIsIn(mode) })
}

// awaitLog waits until the pod of the release hnsgate has printed something that matches.
func (c *cluster) awaitLog(pattern string) {
	c.t.Helper()
	c.await("logs --tail=-1"+releasesPods, pattern)
}

// rollsOutTheChart runs the commands of docs/fleet.md.
func (c *cluster) rollsOutTheChart() {
	c.helm("install", "hnsgate", c.chartForLinux(), "--set", "image="+image+","+folderValues)
	c.awaitProbe("true")
	c.kubectl("wait -n kube-system pod -l app.kubernetes.io/part-of=hnsgate --field-selector spec.nodeName=" + nodeName + " --for=condition=Ready --timeout=90s")

	c.observesAnUnreadyNode()
	c.movesTheNodeToACanaryAndBack()
	c.enforces()
	c.survivesABadValue()
	c.switchesOffInAnEmergency()
	c.followsARenamedSource()
	c.removesTheGate()
}

func (c *cluster) observesAnUnreadyNode() {
	// A cut-off subnet.env fails a check, but flannel takes it.
	c.write(subnetFile, strings.TrimSuffix(local.SubnetEnv, "ue\n"))
	c.runPod("observed")
	c.awaitFirstRun("observed")
	c.awaitProbe("false")
	c.await("get events -n kube-system", "Readiness probe failed: subnet-file: ")
	c.awaitLog("pod default/observed would have been held: subnet-file: ")
	c.awaitNode("True")
	c.write(subnetFile, local.SubnetEnv)
	c.awaitProbe("true")
}

// The new watcher may start before the old one has ended.
func (c *cluster) movesTheNodeToACanaryAndBack() {
	c.kubectl("label node " + nodeName + " hnsgate=stable")
	c.upgrade("nodeSelector.hnsgate=stable")
	c.helm("install", "hnsgate-canary", c.files.Path("chart"), "--set", "image="+image+","+folderValues+",mode=enforce,nodeSelector.hnsgate=canary")
	c.kubectl("label node " + nodeName + " --overwrite hnsgate=canary")
	c.awaitMode("hnsgate-canary", "enforce")
	c.kubectl("label node " + nodeName + " --overwrite hnsgate=stable")
	c.awaitMode("hnsgate", "observe")
	c.helm("uninstall", "hnsgate-canary")
}

func (c *cluster) enforces() {
	c.upgrade("mode=enforce")
	c.awaitMode("hnsgate", "enforce")
	c.ns.Run("rm", subnetFile)
	c.awaitNode("False") // That is the answer to STATUS.
	c.awaitProbe("false")
	c.write(subnetFile, local.SubnetEnv)
	c.awaitNode("True")
	c.awaitProbe("true")
}

// A roll-out that goes wrong takes nothing away.
func (c *cluster) survivesABadValue() {
	c.setValues("skip={bot}")
	c.awaitLog(`the nearest valid one is "boot"`)
	if c.read(ourConfig) == "" {
		c.t.Fatal("the gate has gone with its pod")
	}
	c.setValues("skip={dns}")
	c.awaitMode("hnsgate", "enforce")
}

func (c *cluster) switchesOffInAnEmergency() {
	// One node stays off under its watcher, and under the next pod, which a reboot would start too.
	c.runManual("install --observe --repair=false", "NODE="+nodeName)
	c.awaitLog("settings: mode observe")
	c.awaitConfig("observe")
	c.kubectl("delete pod" + releasesPods)
	c.awaitLog("switched to observe by hand")
	c.awaitMode("hnsgate", "observe")

	// The whole fleet is switched off.
	c.ns.Run(binDir+"/flannel-win", "install", "--enforce")
	c.awaitConfig("enforce")
	c.runManual("maxUnavailable=100%")
	c.awaitLog("mode: enforce -> observe")
	c.awaitMode("hnsgate", "observe")
}

// The watcher takes up a renamed source, and containerd reloads.
func (c *cluster) followsARenamedSource() {
	c.ns.Run("mv", confDir+"/10-flannel.conflist", confDir+"/20-flannel.conflist")
	c.runPod("renamed")
	c.awaitFirstRun("renamed")
}

func (c *cluster) removesTheGate() {
	c.ns.Run("rm", subnetFile) // An unready node must not stall the removal.
	c.awaitProbe("false")
	c.upgrade("mode=off")
	// The roll-out has ended, so nothing may be left by now.
	if c.read(ourConfig) != "" || c.read(binDir+"/flannel-win") != "" {
		c.t.Errorf("left: %s", c.shell("ls "+confDir+" "+binDir))
	}
	c.awaitLog("stays at " + logFile)
	c.write(subnetFile, local.SubnetEnv)
	c.runPod("unwrapped")
	c.awaitFirstRun("unwrapped")
	c.await("get pods -o jsonpath={.items[*].status.containerStatuses[0].restartCount}"+releasesPods, "^0$")
	c.helm("uninstall", "hnsgate")
	c.await("get pods -o name"+releasesPods, "^$")
}

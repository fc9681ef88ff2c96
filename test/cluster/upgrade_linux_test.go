package cluster

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/hnsgate/hnsgate/test/build"
	"github.com/hnsgate/hnsgate/test/local"
)

const (
	released      = "bc679d3"
	releasedImage = "localhost/hnsgate:" + released
)

// upgradesAndRollsBack goes from the released chart and binaries to today's and back, while pods are being started.
func (c *cluster) upgradesAndRollsBack() {
	t, checkout := c.t, c.files.Path(released)
	_, err := build.Run(build.Root(), nil, "sh", "-ec", `mkdir "$0"; git -c safe.directory='*' archive "$1" | tar -xC "$0"
		make -sC "$0" build-linux VERSION="$1"`, checkout, released)
	build.Must(t, err)
	old, err := os.ReadFile(filepath.Join(checkout, "bin", "linux-"+runtime.GOARCH, "flannel-win"))
	build.Must(t, err)
	c.files.Write("old.tar", local.Image(t, "linux", releasedImage, map[string]string{"flannel-win": string(old)}))
	_, err = c.try("ctr", "--namespace", "k8s.io", "images", "import", "--snapshotter", "native", c.files.Path("old.tar"))
	build.Must(t, err)

	var pods []string
	step := func(isOld bool, helm ...string) {
		c.helm(helm...)
		build.Eventually(t, "helm "+helm[0]+" is rolled out", func() bool {
			if len(pods) < 60 {
				pods = append(pods, fmt.Sprint("during-", len(pods)))
				c.runPod(pods[len(pods)-1])
			}
			status, _ := c.try(tool(t, "kubectl"), "rollout", "status", "-n", "kube-system", "daemonset/hnsgate", "--timeout=1s")
			version, _ := c.try(binDir+"/flannel-win", "version")
			return strings.Contains(status, "successfully") && version != "" && strings.HasPrefix(version, "flannel-win "+released+" ") == isOld
		})
		c.await("get pods -n kube-system -l app.kubernetes.io/name=hnsgate -o jsonpath={.items[*].status.containerStatuses[0].restartCount}", "^0$")
	}
	chart := c.chartForLinux(build.Root())
	step(true, "install", "hnsgate", c.chartForLinux(checkout), "--set", "mode=enforce,image="+releasedImage+",extraArgs={"+strings.Join(folders, ",")+"}")
	step(true, "upgrade", "hnsgate", chart, "--reuse-values") // today's probes on the old image
	c.kubectl("exec -n kube-system daemonset/hnsgate -- /flannel-win version --check-watcher")
	step(false, "upgrade", "hnsgate", chart, "--reuse-values", "--set", "image="+image+",skip={dns,confirm}")
	c.kubectl("exec -n kube-system daemonset/hnsgate -- /flannel-win version --check-watcher")
	step(true, "rollback", "hnsgate", "1")
	for _, pod := range pods {
		if address := c.awaitFirstRun(pod); !c.answers(address) {
			t.Errorf("%s does not answer", pod)
		}
	}
	t.Logf("%d pods were started meanwhile", len(pods))
	c.helm("uninstall", "hnsgate")
}

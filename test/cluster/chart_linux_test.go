package cluster

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/hnsgate/hnsgate/test/agent"
	"github.com/hnsgate/hnsgate/test/build"
	"github.com/hnsgate/hnsgate/test/node"
)

func tryRender(t *testing.T, args ...string) (string, error) {
	return build.Run(build.Root(), nil, tool(t, "helm"), append([]string{"template", "hnsgate", "deploy/chart", "--namespace", "kube-system"}, args...)...)
}

func render(t *testing.T, args ...string) string {
	t.Helper()
	manifest, err := tryRender(t, args...)
	build.Must(t, err)
	return manifest
}

func TestTheManifestIsTheChartsDefault(t *testing.T) {
	manifest, err := os.ReadFile(filepath.Join(build.Root(), "deploy", "daemonset.yaml"))
	build.Must(t, err)
	if _, generated, _ := strings.Cut(string(manifest), "\n"); generated != render(t) {
		t.Error("deploy/daemonset.yaml is out of step: run make manifest")
	}
}

func TestValues(t *testing.T) {
	for _, bad := range []string{"mode=enforced", "cni=cilium", "repiar=true", "metricsFile=metrics.txt", "maxUnavailable=0"} {
		if _, err := tryRender(t, "--set", bad); err == nil {
			t.Errorf("%s is accepted", bad)
		}
	}
	values := filepath.Join(t.TempDir(), "values.yaml")
	build.Must(t, os.WriteFile(values, []byte("mode: off\n"), 0o644))
	if render(t, "--values", values) != render(t, "--set", "mode=off") {
		t.Error("an unquoted off is not off")
	}
}

// commandLines returns the container's and the probe's, as kubelet and the runtime expand them.
func commandLines(t *testing.T, manifest string) (container, probe []string) {
	manifest = strings.NewReplacer("%CONTAINER_SANDBOX_MOUNT_POINT%", `C:\\hpc`, "$(HNSGATE_HOST_IP)", node.IP).Replace(manifest)
	var lists [3][]string
	for i, match := range regexp.MustCompile(`(?m)^ +(?:command|args): (.*)$`).FindAllStringSubmatch(manifest, -1) {
		build.Must(t, json.Unmarshal([]byte(match[1]), &lists[i]))
	}
	return append(lists[0], lists[1]...), lists[2]
}

func TestTheWindowsCommandLinesUnderWine(t *testing.T) {
	for cni, d := range map[string]node.Deployment{"flannel": node.RKE2Flannel, "calico": node.Operator} {
		s := node.Deploy(t, d)
		s.BringUp()
		s.SetAdapter("Backup", "198.51.100.7/24")
		s.Put(s.Wrapper(), `C:\hpc\hnsgate\`+s.Wrapper()+".exe")
		s.Put("crictl", s.Exe("crictl"))
		const metrics = `C:\Program Files\exporter\hnsgate.prom`
		for _, mode := range []string{"observe", "enforce", "off"} {
			container, probe := commandLines(t, render(t, "--set", "repair=true,holdForHostIP=true,extraArgs={--timeout,5},cni="+cni+",mode="+mode, "--set-literal", "metricsFile="+metrics))
			pod := s.Start(agent.Command{Args: container})
			if mode == "off" {
				build.Eventually(t, "it uninstalls", func() bool { return strings.Contains(pod.Peek().Stdout, "stays at") })
				if time.Sleep(time.Second); len(s.List(s.Conf)) != 1 || len(s.Processes("hpc")) != 1 || probe != nil {
					t.Errorf("off: %v, %s", s.List(s.Conf), pod.Peek())
				}
				continue
			}
			build.Eventually(t, "the metrics show "+mode, func() bool { return strings.Contains(s.Read(metrics), `mode="`+mode+`"`) })
			if out := s.Run(probe...); out.ExitCode != 0 || out.Stdout != "ready\n" {
				t.Errorf("%s, %s: the probe says %s", cni, mode, out)
			}
			out := s.Start(agent.Command{Args: probe[:2], Env: []string{"HNSGATE_HOST_IP=198.51.100.7"}}).Wait()
			if !strings.Contains(out.Stdout, "warn    host-ip") || !strings.Contains(out.Stdout, mode) {
				t.Errorf("%s, %s: doctor says %s", cni, mode, out)
			}
			pod.Kill()
		}
	}
}

// helm upgrade --reuse-values renders today's templates with the values of the released chart, and none of today's.
func TestTheReleasedValuesKeepWorking(t *testing.T) {
	chart := filepath.Join(t.TempDir(), "chart")
	build.Must(t, os.CopyFS(chart, os.DirFS(filepath.Join(build.Root(), "deploy", "chart"))))
	values, err := os.ReadFile(filepath.Join(build.Root(), "test", "windows", "testdata", "bc679d3", "values.yaml"))
	build.Must(t, err)
	build.Must(t, os.WriteFile(filepath.Join(chart, "values.yaml"), values, 0o644))

	const all = "cni=calico,mode=enforce,repair=true,holdForHostIP=true,metricsFile=C:/m/h.prom,image=i:1," +
		"nodeSelector.canary=true,extraArgs={--timeout,5},maxUnavailable=25%"
	got, err := build.Run("", nil, tool(t, "helm"), "template", "hnsgate", chart, "-n", "kube-system", "--set", all)
	build.Must(t, err)
	if got != render(t, "--set", all) {
		t.Errorf("without today's defaults it renders:\n%s", got)
	}
	for _, want := range []string{
		`["install","--watch","--repair","--node-ip=$(HNSGATE_HOST_IP)","--metrics-file=C:/m/h.prom","--timeout","5"]`,
		"calico-win.exe", `image: "i:1"`, `canary: "true"`, "maxUnavailable: 25%",
		"matchLabels:\n      app.kubernetes.io/name: hnsgate\n  updateStrategy:",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("%s is not in:\n%s", want, got)
		}
	}
}

func TestEachAlertFiresAndStaysQuiet(t *testing.T) {
	dir := filepath.Join(build.Root(), "deploy")
	_, err := build.Run(dir, nil, tool(t, "promtool"), "test", "rules", "alerts_test.yaml")
	build.Must(t, err)
	rules, errRules := os.ReadFile(filepath.Join(dir, "alerts.yaml"))
	tests, errTests := os.ReadFile(filepath.Join(dir, "alerts_test.yaml"))
	build.Must(t, errors.Join(errRules, errTests))
	for _, rule := range regexp.MustCompile(`alert: (\w+)`).FindAllStringSubmatch(string(rules), -1) {
		if !strings.Contains(string(tests), "alertname: "+rule[1]) {
			t.Errorf("%s has no test", rule[1])
		}
	}
}

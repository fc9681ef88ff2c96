package cluster

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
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

const usualValues = `imagePullSecrets[0].name=registry,imagePullPolicy=Always,resources.limits.memory=99Mi,podLabels.team=7,` +
	`podLabels.app\.kubernetes\.io/name=usurper,podAnnotations.note=true,priorityClassName=,minReadySeconds=5,repair=true,` +
	`repairSkip={job-name,app=db},affinity.nodeAffinity.preferredDuringSchedulingIgnoredDuringExecution[0].weight=1`

func TestValues(t *testing.T) {
	for _, bad := range []string{"mode=enforced", "cni=cilium", "repiar=true", "metricsFile=metrics.txt", "maxUnavailable=0",
		"metricsFile=C:/R&D/h.prom", "metricsFile=%TEMP%/h.prom", "extraArgs={--interface,a^b}", "extraArgs={a|b}", "repairSkip={a b}", "imagePullPolicy=always",
		`metricsFile=C:\Program Files\exporter\h.prom`, `metricsFile=\metrics\h.prom`, `extraArgs={--conf-dir,C:\k\cni}`, "skip={a b}"} {
		if _, err := tryRender(t, "--set", bad); err == nil {
			t.Errorf("%s is accepted", bad)
		}
	}
	manifest := render(t, "--set", usualValues, "--set-json", "tolerations=[]")
	for _, want := range []string{
		`imagePullSecrets: [{"name":"registry"}]`, "imagePullPolicy: Always", `"limits":{"memory":"99Mi"}`, `team: "7"`, `note: "true"`,
		"minReadySeconds: 5", `affinity: {"nodeAffinity":`, `"--repair","--repair-skip=job-name","--repair-skip=app=db"`,
	} {
		if !strings.Contains(manifest, want) || regexp.MustCompile("tolerations|priorityClassName|usurper").MatchString(manifest) {
			t.Errorf("want %s in:\n%s", want, manifest)
		}
	}
	values := filepath.Join(t.TempDir(), "values.yaml")
	build.Must(t, os.WriteFile(values, []byte("mode: off\n"), 0o644))
	if render(t, "--values", values) != render(t, "--set", "mode=off") {
		t.Error("an unquoted off is not off")
	}
}

// commandLines returns the container's, its hook's and the probes', as kubelet expands them and the runtime passes them to cmd.
func commandLines(t *testing.T, manifest string) (container, preStop, readiness, liveness []string) {
	manifest = strings.ReplaceAll(manifest, "$(HNSGATE_HOST_IP)", node.IP)
	var lists [5][]string
	for i, match := range regexp.MustCompile(`(?m)^ +(?:command|args): (.*)$`).FindAllStringSubmatch(manifest, -1) {
		build.Must(t, json.Unmarshal([]byte(match[1]), &lists[i]))
	}
	return append(lists[0], lists[1]...), lists[2], lists[3], lists[4]
}

func inPod(args []string, env ...string) agent.Command {
	return agent.Command{Args: append([]string{"cmd", "/c"}, args...), Env: append(env, `CONTAINER_SANDBOX_MOUNT_POINT=C:\hpc`, "HNSGATE_POD_UID=1")}
}

func TestTheWindowsCommandLinesUnderWine(t *testing.T) {
	for _, tc := range []struct {
		cni string
		d   node.Deployment
	}{
		{"flannel", node.RKE2Flannel},
		{"calico", node.Operator},
	} {
		t.Run(tc.cni, func(t *testing.T) {
			s := node.Deploy(t, tc.d)
			s.BringUp()
			s.SetAdapter("Backup", "198.51.100.7/24")
			s.Put(s.Wrapper(), `C:\hpc\hnsgate\`+s.Wrapper()+".exe")
			s.Put("crictl", s.Exe("crictl"))
			const metrics = `C:\Program Files (x86)\an exporter\hnsgate.prom`
			for _, mode := range []string{"observe", "enforce", "off"} {
				container, preStop, probe, liveness := commandLines(t, render(t, "--set", "repair=true,holdForHostIP=true,extraArgs={--timeout,5},cni="+tc.cni+",mode="+mode, "--set-literal", "metricsFile="+metrics))
				pod := s.Start(inPod(container))
				if mode == "off" {
					build.Eventually(t, "it uninstalls", func() bool { return strings.Contains(pod.Peek().Stdout, "stays at") })
					time.Sleep(time.Second)
					if len(s.List(s.Conf)) != 1 || len(s.Processes(`C:\hpc`)) != 1 || probe != nil || liveness != nil {
						t.Errorf("off: %v, %s", s.List(s.Conf), pod.Peek())
					}
					continue
				}
				build.Eventually(t, "the metrics show "+mode, func() bool { return strings.Contains(s.Read(metrics), `mode="`+mode+`"`) })
				if out := s.Start(inPod(probe)).Wait(); out.ExitCode != 0 || out.Stdout != "ready\n" {
					t.Errorf("%s, %s: the probe says %s", tc.cni, mode, out)
				}
				if out := s.Start(inPod(liveness)).Wait(); out.ExitCode != 0 {
					t.Errorf("%s, %s: the liveness probe says %s", tc.cni, mode, out)
				}
				out := s.Start(inPod(probe[:2], "HNSGATE_HOST_IP=198.51.100.7")).Wait()
				if !strings.Contains(out.Stdout, "warn    host-ip") || !strings.Contains(out.Stdout, mode) {
					t.Errorf("%s, %s: doctor says %s", tc.cni, mode, out)
				}
				out = s.Start(inPod(preStop)).Wait()
				if time.Sleep(2 * time.Second); out.ExitCode != 0 || !slices.Equal(s.List(s.Conf), []string{"00-hnsgate.conflist.withdrawn", s.ConfName}) {
					t.Errorf("%s, %s: the hook says %s, and has left %v", tc.cni, mode, out, s.List(s.Conf))
				}
				for _, pid := range s.Processes(`C:\hpc`) { // the runtime ends cmd's children too
					build.Must(t, syscall.Kill(pid, syscall.SIGKILL))
				}
				pod.Wait()
			}
		})
	}
}

// helm upgrade --reuse-values renders today's templates with the values of the released chart.
func TestTheReleasedValuesKeepWorking(t *testing.T) {
	chart := filepath.Join(t.TempDir(), "chart")
	build.Must(t, os.CopyFS(chart, os.DirFS(filepath.Join(build.Root(), "deploy", "chart"))))
	values, err := os.ReadFile(filepath.Join(build.Root(), "test", "windows", "testdata", "58a0382", "values.yaml"))
	build.Must(t, err)
	build.Must(t, os.WriteFile(filepath.Join(chart, "values.yaml"), values, 0o644))

	const all = "cni=calico,mode=enforce,repair=true,holdForHostIP=true,metricsFile=C:/m/h.prom,image=i:1," +
		"nodeSelector.canary=true,extraArgs={--timeout,5},maxUnavailable=25%"
	got, err := build.Run("", nil, tool(t, "helm"), "template", "hnsgate", chart, "-n", "kube-system", "--set", all)
	build.Must(t, err)
	for _, want := range []string{
		`["install","--watch","--enforce","--timeout=","--node-ip=","--interface=","--repair","--node-ip=$(HNSGATE_HOST_IP)","--metrics-file=C:/m/h.prom","--timeout","5"]`,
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

func TestThePackagedChart(t *testing.T) {
	dist := t.TempDir()
	_, err := build.Run(build.Root(), nil, "make", "dist", "VERSION=v9.8.7", "IMAGE=registry.example/hnsgate:v9.8.7", "DIST="+dist)
	build.Must(t, err)
	chart := filepath.Join(dist, "hnsgate-9.8.7.tgz")
	_, err = build.Run("", nil, tool(t, "helm"), "lint", "--strict", chart)
	build.Must(t, err)
	out, err := build.Run("", nil, tool(t, "helm"), "install", "hnsgate", chart, "--dry-run=client")
	build.Must(t, err)
	for _, want := range []string{"chart: hnsgate-9.8.7", "version: v9.8.7", `image: "registry.example/hnsgate:v9.8.7"`, "--set mode=off"} {
		if !strings.Contains(out, want) {
			t.Errorf("%s is not in:\n%s", want, out)
		}
	}
}

func TestTheSkipValue(t *testing.T) {
	for _, tc := range []struct{ name, value, wantArgs string }{
		{"not set", "null", `"--interface="]`},
		{"empty", "[]", `"--interface=","--skip="]`},
		{"two names", `["dns","boot"]`, `"--interface=","--skip=dns,boot"]`},
	} {
		t.Run(tc.name, func(t *testing.T) {
			if manifest := render(t, "--set-json", "skip="+tc.value); !strings.Contains(manifest, tc.wantArgs) {
				t.Errorf("%s is not in:\n%s", tc.wantArgs, manifest)
			}
		})
	}
}

func TestTheNotesWarnOfTheDefaultImage(t *testing.T) {
	warns := func(args ...string) bool {
		out, err := build.Run(build.Root(), nil, tool(t, "helm"), append([]string{"install", "hnsgate", "deploy/chart", "--dry-run=client"}, args...)...)
		build.Must(t, err)
		return strings.Contains(out, "hnsgate has no public image")
	}
	if !warns() || warns("--set", "image=registry.example/hnsgate:1") {
		t.Error("they warn of the wrong image")
	}
}

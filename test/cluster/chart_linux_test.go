package cluster

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/hnsgate/hnsgate/test/build"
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
		if !strings.Contains(manifest, want) {
			t.Errorf("want %s in:\n%s", want, manifest)
		}
	}
	if unwanted := regexp.MustCompile("tolerations|priorityClassName|usurper").FindString(manifest); unwanted != "" {
		t.Errorf("%s is in:\n%s", unwanted, manifest)
	}
	values := filepath.Join(t.TempDir(), "values.yaml")
	build.Must(t, os.WriteFile(values, []byte("mode: off\n"), 0o644))
	if render(t, "--values", values) != render(t, "--set", "mode=off") {
		t.Error("an unquoted off is not off")
	}
}

// helm upgrade --reuse-values renders today's templates with the values of the released chart.
func TestTheReleasedValuesKeepWorking(t *testing.T) {
	for _, commit := range []string{"6d7a402", "e057d3a"} {
		t.Run(commit, func(t *testing.T) { rendersWithTheValuesOf(t, commit) })
	}
}

func rendersWithTheValuesOf(t *testing.T, commit string) {
	chart := filepath.Join(t.TempDir(), "chart")
	build.Must(t, os.CopyFS(chart, os.DirFS(filepath.Join(build.Root(), "deploy", "chart"))))
	values, err := os.ReadFile(filepath.Join(build.Root(), "test", "windows", "testdata", commit, "values.yaml"))
	build.Must(t, err)
	build.Must(t, os.WriteFile(filepath.Join(chart, "values.yaml"), values, 0o644))

	const all = "cni=calico,mode=enforce,repair=true,holdForHostIP=true,metricsFile=C:/m/h.prom,image=i:1," +
		"nodeSelector.canary=true,extraArgs={--timeout,5},maxUnavailable=25%"
	got, err := build.Run("", nil, tool(t, "helm"), "template", "hnsgate", chart, "-n", "kube-system", "--set", all)
	build.Must(t, err)
	for _, want := range []string{
		`"--enforce",`, `"--bin-dir=","--repair","--node-ip=$(HNSGATE_HOST_IP)","--metrics-file=C:/m/h.prom","--timeout","5"]`,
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
		{"not set", "null", `"--bin-dir="]`},
		{"empty", "[]", `"--bin-dir=","--skip="]`},
		{"two names", `["dns","boot"]`, `"--bin-dir=","--skip=dns,boot"]`},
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
	if !warns() {
		t.Error("they do not warn of the default image")
	}
	if warns("--set", "image=registry.example/hnsgate:1") {
		t.Error("they warn of an image in a registry")
	}
}

func TestTheChartInstallsTheAlertRulesOnlyOnRequest(t *testing.T) {
	if strings.Contains(render(t), "PrometheusRule") {
		t.Error("they are on by default")
	}
	rule := render(t, "--set", "prometheusRule.enabled=true,prometheusRule.labels.release=monitoring", "--show-only", "templates/prometheusrule.yaml")
	head, spec, _ := strings.Cut(rule, "\nspec:\n")
	rules, err := os.ReadFile(filepath.Join(build.Root(), "deploy", "alerts.yaml"))
	build.Must(t, err)
	spec = regexp.MustCompile(`(?m)^  `).ReplaceAllString(spec, "")
	if strings.TrimSpace(spec) != strings.TrimSpace(string(rules)) {
		t.Errorf("the rules differ from deploy/alerts.yaml:\n%s", rule)
	}
	if !strings.Contains(head, `release: "monitoring"`) {
		t.Errorf("the label is not in:\n%s", head)
	}
}

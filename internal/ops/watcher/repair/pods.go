package repair

import (
	"strings"

	"github.com/hnsgate/hnsgate/internal/ops/containerd"
)

// annotation is "false" on a pod that is never stopped, and "true" on a Job's pod that may be.
const annotation = "hnsgate/repair"

// whySpared returns what a pod has that keeps it from being stopped, or "".
func whySpared(s containerd.Sandbox, skip []string) string {
	if strings.EqualFold(s.Annotations[annotation], "false") {
		return "the annotation " + annotation
	}
	for _, label := range skip {
		key, wanted, hasValue := strings.Cut(label, "=")
		value, hasKey := s.Labels[key]
		if hasKey && (!hasValue || value == wanted) {
			return "the label " + label
		}
	}
	if isOfJob(s) && !strings.EqualFold(s.Annotations[annotation], "true") {
		return "a Job, which could fail and lose its work, and not the annotation " + annotation + `: "true"`
	}
	return ""
}

// rank returns a pod's place in the order of repairs. The pods of kube-system come first,
// because others depend on them. The pods of Jobs come last, because they lose their work.
func rank(s containerd.Sandbox) int {
	switch {
	case isOfJob(s):
		return 2
	case s.Metadata.Namespace == "kube-system":
		return 0
	}
	return 1
}

func isOfJob(s containerd.Sandbox) bool {
	return s.Labels["batch.kubernetes.io/job-name"] != "" || s.Labels["job-name"] != ""
}

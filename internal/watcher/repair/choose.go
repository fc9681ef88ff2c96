package repair

import (
	"strings"

	"github.com/hnsgate/hnsgate/internal/containerd"
)

// optOut is the annotation of a pod that is never stopped, with the value "false".
const optOut = "hnsgate/repair"

// whySpared returns the annotation or the label that keeps a pod from being stopped, or "".
func whySpared(s containerd.Sandbox, skip []string) string {
	if strings.EqualFold(s.Annotations[optOut], "false") {
		return "the annotation " + optOut
	}
	for _, label := range skip {
		key, wanted, hasValue := strings.Cut(label, "=")
		if value, ok := s.Labels[key]; ok && (!hasValue || value == wanted) {
			return "the label " + label
		}
	}
	return ""
}

// rank puts kube-system first, which other pods depend on, and the pods of Jobs last, which lose their work.
func rank(s containerd.Sandbox) int {
	switch {
	case s.Labels["batch.kubernetes.io/job-name"] != "" || s.Labels["job-name"] != "":
		return 2
	case s.Metadata.Namespace == "kube-system":
		return 0
	}
	return 1
}

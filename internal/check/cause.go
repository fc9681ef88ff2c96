package check

import (
	"fmt"
	"slices"
)

// Cause says why the node is probably not ready, and what to do. An absent
// subnet.env or nodename is mostly a symptom, and then the network says more.
func (l *Look) Cause() string {
	v, agent := l.Verdict(), l.Needs.Agent.Name
	i := slices.IndexFunc(l.Results, func(r Result) bool { return l.Row(r).Reads != Files && (r.Failed() || r.Silent()) })
	if v.Reason != NotWritten || i < 0 {
		return v.Remedy
	}
	switch other := l.Results[i]; other.Check {
	case Network:
		return fmt.Sprintf("%s, so %s has not got that far or is not running: read its log", other.Seen, agent)
	case ManagementIP, Interface:
		return fmt.Sprintf("%s, so %s has probably given up: read its log", other.Seen, agent)
	default:
		return fmt.Sprintf("%s, which may be the cause: %s", other.Seen, other.Remedy)
	}
}

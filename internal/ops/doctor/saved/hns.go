package saved

import (
	"context"
	"strings"
	"time"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/ops/doctor/survey"
)

// readTimeout is for all that is read beyond the survey, of HNS and again of files.
const readTimeout = 20 * time.Second

// hnsEntries has v1's answers as they came. The fields that hcsshim drops are what we want to learn from a real node.
func hnsEntries(ctx context.Context, m Machine, n survey.Node) (entries []entry) {
	if !n.Gate.HasHNS || n.Gate.Network.Networks.Fault.Has(answer.Silence) {
		return nil
	}
	type call struct {
		Call   string
		TookMs float64
		Answer string        `json:",omitzero"` // its entry
		Fault  *answer.Fault `json:",omitzero"`
	}
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	var calls []call
	for _, path := range []string{"/globals/version", "/networks/", "/endpoints/", "/policylists/"} {
		began := time.Now()
		text, err := m.Raw(ctx, path)
		c := call{Call: "GET " + path, TookMs: time.Since(began).Seconds() * 1000, Fault: answer.FaultOf(err)}
		if len(text) > 0 {
			c.Answer = strings.Split(path, "/")[1] + ".json"
			entries = append(entries, entry{"hns/" + c.Answer, text})
		}
		calls = append(calls, c)
	}
	return append(entries, jsonEntry("hns/calls.json", calls))
}

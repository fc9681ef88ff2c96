package survey

import (
	"os"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/eventlog"
	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/internal/sys/files"
	"github.com/hnsgate/hnsgate/internal/sys/text"
	"github.com/hnsgate/hnsgate/internal/sys/textfile"
)

// Log is what hnsgate's own log has.
type Log struct {
	// Path is empty if the log is turned off.
	Path   string
	Fault  *answer.Fault    `json:",omitzero"`
	Events []eventlog.Event `json:"-"`

	// fileWhenRead shows whether the log has changed since.
	fileWhenRead os.FileInfo
	// redacted maps each text to what [text.Redact] made of it, which spares the next read most of that work.
	redacted map[string]string
}

// readLog returns the log without secrets. An earlier release may have logged
// these secrets of the configs, or others that it did not recognise.
func (s *Surveyor) readLog(path string, secrets []string) Log {
	if path == "" {
		return Log{}
	}
	info, _ := os.Stat(path) // After an error the log is read, and that reports it.
	last := s.last.Log
	if last.Path == path && textfile.IsUnchanged(last.fileWhenRead, info) {
		return last
	}
	events, err := eventlog.Read(path)
	log := Log{
		Path:         path,
		Fault:        files.FaultOf(err),
		Events:       events,
		fileWhenRead: info,
		redacted:     map[string]string{},
	}
	blanker := text.Blanker(secrets)
	for i := range log.Events {
		e := &log.Events[i]
		e.Seen = blanker.Replace(e.Seen)
		if mayQuoteOthers(*e) {
			e.Seen = log.redact(e.Seen, last)
		}
	}
	return log
}

// mayQuoteOthers reports whether a line may have the words of another program, or a part of its file.
func mayQuoteOthers(e eventlog.Event) bool {
	return e.Reason == eventlog.PluginFailed || e.Verb == eventlog.Watch || e.Check == gate.CheckSubnetFile
}

// redact is [text.Redact], but takes a result from this read of the log or the last one if it can.
func (l Log) redact(said string, last Log) string {
	redacted, isKnown := l.redacted[said]
	if !isKnown {
		redacted, isKnown = last.redacted[said]
	}
	if !isKnown {
		redacted = text.Redact(said)
	}
	l.redacted[said] = redacted
	return redacted
}

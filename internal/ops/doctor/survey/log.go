package survey

import (
	"cmp"
	"os"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/eventlog"
	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/internal/sys/files"
	"github.com/hnsgate/hnsgate/internal/sys/text"
	"github.com/hnsgate/hnsgate/internal/sys/textfile"
)

// Log is hnsgate's own.
type Log struct {
	Path   string           // empty if it is turned off
	Fault  *answer.Fault    `json:",omitzero"`
	Events []eventlog.Event `json:"-"`

	read     os.FileInfo       // the file as it was then
	redacted map[string]string // spares the next read most of that work
}

// readLog blanks the secrets of the configs too, which an earlier release may have logged.
func (s *Surveyor) readLog(path string, secrets []string) Log {
	if path == "" {
		return Log{}
	}
	log := Log{Path: path}
	log.read, _ = os.Stat(path) // an error shows below
	if last := s.last.Log; last.Path == log.Path && textfile.IsUnchanged(last.read, log.read) {
		return last
	}
	events, err := eventlog.Read(path)
	log.Events, log.Fault, log.redacted = events, files.FaultOf(err), map[string]string{}
	blank := text.Blanker(secrets)
	for i := range events {
		e := &events[i]
		if e.Seen = blank.Replace(e.Seen); e.Reason != eventlog.PluginFailed && e.Verb != eventlog.Watch &&
			e.Check != gate.CheckSubnetFile {
			continue
		}
		// An old log has these as they were said.
		redacted := cmp.Or(log.redacted[e.Seen], s.last.Log.redacted[e.Seen])
		if redacted == "" {
			redacted = text.Redact(e.Seen)
		}
		log.redacted[e.Seen] = redacted
		e.Seen = redacted
	}
	return log
}

package gate

import (
	"context"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/sys/files"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// stat looks for a file, and returns what it found and when the file was written.
func (r *reader) stat(ctx context.Context, path string) (File, time.Time) {
	info, err := answer.Within(ctx, r.limits.ForRead(), func() (fs.FileInfo, error) {
		return os.Stat(path)
	})
	if err != nil {
		return File{Path: path, Fault: files.FaultOf(err)}, time.Time{}
	}
	return File{Path: path}, info.ModTime()
}

// verdict passes if the file could be read. It is zero if none was looked for.
func (f File) verdict(ifAbsent hnsready.Reason, remedy string) hnsready.Verdict {
	if f.Path == "" {
		return hnsready.Verdict{}
	}
	if f.Fault == nil {
		return hnsready.Pass(f.Path)
	}
	switch f.Fault.Kind {
	case answer.Silence:
		return noAnswer("reading "+f.Path, "its disk or share is hung or overloaded")
	case answer.Denied:
		return hnsready.Fail(hnsready.Unreadable, f.Fault.Text, "run as administrator")
	case answer.Absent:
		return hnsready.Fail(ifAbsent, f.Fault.Text, remedy)
	}
	return hnsready.Fail(hnsready.Invalid, f.Fault.Text, remedy)
}

func sourceIsUsable(r Reading) hnsready.Verdict {
	return r.Source.verdict(hnsready.Missing, "RKE2 or the CNI's installer writes this config at start-up: check on it")
}

func (r *reader) readFiles(ctx context.Context) {
	for _, path := range r.Needs.Files {
		file, _ := r.stat(ctx, path)
		if file.Fault != nil {
			r.Files = file
			return
		}
	}
	r.Files.Path = strings.Join(r.Needs.Files, ", ")
}

func filesExist(r Reading) hnsready.Verdict {
	return r.Files.verdict(hnsready.Missing, "readiness.files lists it: check the program that should write it")
}

func (r *reader) readNodename(ctx context.Context) {
	if r.Needs.NodenameFile == "" {
		return
	}
	r.Nodename, _ = r.stat(ctx, files.Abs(r.Needs.NodenameFile))
}

func nodenameExists(r Reading) hnsready.Verdict {
	return r.Nodename.verdict(NotWritten, r.Needs.Agent.Name+" writes it at start-up: check on it")
}

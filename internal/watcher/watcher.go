// Package watcher is the long-running loop: it mends the installation, tells what
// happens on the node, and on request restarts pods that are cut off.
package watcher

import (
	"context"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/hnsgate/hnsgate/internal/check"
	"github.com/hnsgate/hnsgate/internal/containerd"
	"github.com/hnsgate/hnsgate/internal/eventlog"
	"github.com/hnsgate/hnsgate/internal/host"
	"github.com/hnsgate/hnsgate/internal/install"
	"github.com/hnsgate/hnsgate/internal/text"
)

// Watcher says what to watch over.
type Watcher struct {
	Machine   host.Machine
	Installer *install.Installer
	// Detect is called again now and then: the runtime may be set up later, or move.
	Detect       func() containerd.Runtime
	GivenConfDir string // empty if Detect is free to choose
	Version      string
	// Crictl is the program that restarts a pod. If it is empty none is restarted.
	Crictl      string
	MetricsFile string
	// Stdout and Stderr get one line for each event and each problem. If IsService is set, the log does.
	Stdout, Stderr io.Writer
	IsService      bool

	mu      sync.Mutex
	dirs    containerd.Dirs
	logFile string
	state   state
}

// Run returns when ctx ends, and leaves the installation in place. Each job has a
// loop of its own, so that a hung HNS or a slow repair delays no other.
func (w *Watcher) Run(ctx context.Context) {
	w.Installer.Runtime = w.Detect()
	w.dirs, w.state.repairs = w.Installer.Runtime.Dirs, map[string]int{"stopped": 0, "failed": 0}
	w.logFile = check.Find(w.Machine, w.Installer.Profile, w.dirs).LogFile()
	self := Identity{Program: w.Installer.Profile.Name, Version: w.Version, Flags: w.Installer.Options.Args(), ConfDir: w.GivenConfDir, IsService: w.IsService}
	release, ok := Claim(ctx, w.Machine, self, func(other Identity) {
		w.tell(eventlog.Noted, "waiting for the watcher that is already running to end: %s", other)
	})
	if !ok {
		return
	}
	defer release()

	mender, reporter, looker := &mender{Watcher: w}, newReporter(w), &looker{Watcher: w}
	mender.mend(ctx) // the first look is of the installed config
	var wg sync.WaitGroup
	every := func(interval time.Duration, job func(context.Context)) {
		wg.Go(func() {
			for ticks := time.Tick(interval); ctx.Err() == nil; {
				job(ctx)
				select {
				case <-ticks:
				case <-ctx.Done():
				}
			}
		})
	}
	every(mendInterval, mender.mend)
	every(lookInterval, looker.look)
	every(reportInterval, reporter.report)
	if w.Crictl != "" {
		every(repairInterval, newRepairer(w).repairOne)
	}
	wg.Wait()
}

// tell prints one line. A mend or a repair also goes in the log, as does all that the service tells.
func (w *Watcher) tell(msg, format string, args ...any) {
	w.tellOf(msg, eventlog.Caller{}, fmt.Sprintf(format, args...))
}

func (w *Watcher) tellOf(msg string, about eventlog.Caller, line string) {
	out := w.Stdout
	if msg == eventlog.Warning {
		out = w.Stderr
	}
	w.print(out, time.Now(), line)
	if w.IsService || msg == eventlog.Mended || about.Pod != "" {
		w.mu.Lock()
		path := w.logFile
		w.mu.Unlock()
		about.Verb = ownVerb
		log := eventlog.New(path, about)
		log.Add(msg, check.Result{Seen: line}, 0)
		log.Close()
	}
}

// ownVerb marks the watcher's own lines in the log.
const ownVerb = "watch"

func (w *Watcher) print(out io.Writer, at time.Time, line string) {
	const limit = 1500
	w.mu.Lock()
	defer w.mu.Unlock()
	_, _ = fmt.Fprintln(out, at.UTC().Format(time.RFC3339), text.OneLine(line, limit))
}

// problem tells of an error once, and again only after another, or none.
type problem struct{ last string }

func (p *problem) is(w *Watcher, err error) {
	text := ""
	if err != nil {
		text = err.Error()
	}
	if text != "" && text != p.last {
		w.tell(eventlog.Warning, "%s", text)
	}
	p.last = text
}

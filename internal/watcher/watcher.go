// Package watcher is the long-running loop: it mends the installation, tells what
// happens on the node, and on request restarts pods that are cut off.
package watcher

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hnsgate/hnsgate/internal/containerd"
	"github.com/hnsgate/hnsgate/internal/doctor"
	"github.com/hnsgate/hnsgate/internal/eventlog"
	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/internal/install"
	"github.com/hnsgate/hnsgate/internal/lock"
	"github.com/hnsgate/hnsgate/internal/repair"
	"github.com/hnsgate/hnsgate/internal/survey"
	"github.com/hnsgate/hnsgate/internal/text"
)

// Machine is the node that is watched.
type Machine interface {
	survey.Machine
	lock.Locker
}

// Watcher says what to watch over.
type Watcher struct {
	Machine   Machine
	Installer *install.Installer
	// Detect is called again now and then: the runtime may be set up later, or move.
	Detect       func() containerd.Runtime
	GivenConfDir string // empty if Detect is free to choose
	Version      string
	Pod          string     // its UID, if it runs in one
	HostIP       netip.Addr // kubelet's address for this node, if it is known
	// Crictl is the path of that program, if one is at hand. Repair needs it.
	Crictl      string
	Repair      bool
	RepairSkip  []string
	MetricsFile string
	// Stdout and Stderr get one line for each event and each problem. So does the log.
	Stdout, Stderr io.Writer
	IsService      bool

	// These are what its loops share.
	runtime  shared[containerd.Runtime]
	logFile  shared[string]
	report   shared[doctor.Report]
	repairs  shared[repair.Counts]
	printing sync.Mutex
}

// shared is a value that one loop sets and others get.
type shared[T any] struct{ value atomic.Pointer[T] }

func (s *shared[T]) set(value T) { s.value.Store(&value) }

func (s *shared[T]) get() T { return *cmp.Or(s.value.Load(), new(T)) }

// Run returns when ctx ends, and leaves the installation in place. Each job has a
// loop of its own, so that a hung HNS or a slow repair delays no other.
func (w *Watcher) Run(ctx context.Context) {
	w.Installer.Runtime = w.Detect()
	w.runtime.set(w.Installer.Runtime)
	w.logFile.set(gate.Find(w.Machine, w.Installer.Profile, w.Installer.Runtime.Dirs).LogFile())
	self := Identity{
		Program: w.Installer.Profile.Name, Version: w.Version, Flags: w.Installer.Options.Args(),
		ConfDir: w.GivenConfDir, IsService: w.IsService, Pod: w.Pod,
	}
	release, ok := Claim(ctx, w.Machine, self, func(other Identity) {
		w.tell(eventlog.Noted, "waiting for the watcher that is already running to end: %s", other)
	})
	if !ok {
		return
	}
	defer release()
	self.Heartbeat = w.Machine.Clock().Uptime
	self.publish(w.Machine)

	mender, reporter, looker := &mender{Watcher: w}, newReporter(w), newLooker(w)
	mender.mend(ctx) // the first look is of the installed config
	var wg sync.WaitGroup
	var rounds []*shared[time.Duration] // when each loop began its latest
	repeat := func(job func(context.Context) (interval time.Duration)) {
		round := new(shared[time.Duration])
		round.set(w.Machine.Clock().Uptime)
		rounds = append(rounds, round)
		wg.Go(func() {
			for ctx.Err() == nil {
				round.set(w.Machine.Clock().Uptime)
				began := time.Now()
				interval := job(ctx)
				select {
				case <-time.After(interval - time.Since(began)):
				case <-ctx.Done():
				}
			}
		})
	}
	every := func(interval time.Duration, job func(context.Context)) {
		repeat(func(ctx context.Context) time.Duration {
			job(ctx)
			return interval
		})
	}
	every(mendInterval, mender.mend)
	repeat(looker.look)
	every(reportInterval, reporter.pass)
	if w.Repair {
		repairer := repair.Repairer{
			Machine: w.Machine, Runtime: containerd.Crictl{Path: w.Crictl, Starter: w.Machine}, Skip: w.RepairSkip,
			Tell: w.tellOfPod, Count: w.repairs.set,
		}
		wg.Go(func() { repairer.Run(ctx, looker.forRepair) })
	}
	w.beat(ctx, self, rounds)
	wg.Wait()
}

// beat keeps the heartbeat until ctx ends.
func (w *Watcher) beat(ctx context.Context, self Identity, rounds []*shared[time.Duration]) {
	const interval = 10 * time.Second
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(interval):
		}
		self.Heartbeat = math.MaxInt64
		for _, round := range rounds {
			self.Heartbeat = min(self.Heartbeat, round.get())
		}
		self.publish(w.Machine)
	}
}

// tell prints one line, and puts it in the log, which outlives a pod.
func (w *Watcher) tell(msg, format string, args ...any) {
	w.tellEvent(eventlog.Event{Msg: msg, Seen: fmt.Sprintf(format, args...)})
}

func (w *Watcher) tellOfPod(msg string, pod doctor.Pod, line string) {
	w.tellEvent(eventlog.Event{Msg: msg, Caller: callerOf(pod), Seen: line})
}

func callerOf(pod doctor.Pod) eventlog.Caller {
	if pod.Sandbox == "" {
		return eventlog.Caller{}
	}
	return eventlog.Caller{Pod: pod.FullName(), Container: pod.Sandbox}
}

func (w *Watcher) tellEvent(e eventlog.Event) {
	e.Verb, e.Boot = eventlog.Watch, w.Machine.Clock().BootedThen
	log := eventlog.New(w.logFile.get(), e.Caller)
	log.AddEvent(e)
	log.Close()
	out := w.Stdout
	if e.Msg == eventlog.Warning {
		out = w.Stderr
	}
	w.print(out, time.Now(), e.Seen)
}

func (w *Watcher) print(out io.Writer, at time.Time, line string) {
	const limit = 1500
	w.printing.Lock()
	defer w.printing.Unlock()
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

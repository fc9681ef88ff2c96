package gate

import (
	"context"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/gate/boot"
)

// Record stores what [Decide] says to remember of a look. It returns no error, because lost state never fails a pod.
func Record(ctx context.Context, m boot.Machine, l Look) {
	record(ctx, m, l, Progress{})
}

// RecordAfterPlugin looks again if the real plugin was left to make something. Otherwise
// nothing might see that loss end, and its time would count for the next one.
func RecordAfterPlugin(ctx context.Context, m Machine, before Look, limits Limits) {
	d := Decide(before, Progress{})
	if !d.Cause.Ready() || d.Notes.Loss == nil {
		return
	}
	after := Subject{Machine: m, Needs: before.Reading.Needs}.Look(ctx, limits)
	record(ctx, m, after, Progress{PluginHasRun: true})
}

func record(ctx context.Context, m boot.Machine, l Look, p Progress) {
	if !l.Reading.Network.Networks.Asked {
		// The look has not got as far as the network, which is all that the notes are about.
		return
	}
	network := l.Reading.Needs.Network
	// Other processes may have changed the notes while this look took its time.
	l.Reading.History = boot.ReadHistory(m, network)
	d := Decide(l, p)

	// If notes cannot be written, History says so, and no hold relies on them.
	_ = boot.WriteNotes(m, network, d.Notes)
	if d.Record == (boot.Record{}) {
		return
	}
	// If this fails, the only harm is that the next boot cannot recognise the network by its ID.
	_, _ = answer.Within(ctx, Grace, func() (struct{}, error) {
		return struct{}{}, boot.WriteRecord(m, network, d.Record)
	})
}

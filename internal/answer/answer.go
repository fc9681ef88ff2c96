package answer

import (
	"context"
	"errors"
	"io/fs"
	"time"
)

// Of is what one read gave. It is a plain value, which can be saved and judged elsewhere.
type Of[T any] struct {
	Asked bool          `json:",omitzero"`
	Value T             `json:",omitzero"`
	Fault *Fault        `json:",omitzero"`
	Took  time.Duration `json:",omitzero"`
}

// From returns the answer of a read that gave this value and this error.
func From[T any](value T, err error) Of[T] {
	if err != nil {
		return Of[T]{Asked: true, Fault: FaultOf(err)}
	}
	return Of[T]{Asked: true, Value: value}
}

// Ask runs read, unless it has been asked already.
func (a *Of[T]) Ask(read func() (T, error)) {
	if a.Asked {
		return
	}
	began := time.Now()
	*a = From(read())
	a.Took = time.Since(began)
}

// Get returns the value and the error of the read. What was never asked counts as not answered.
func (a Of[T]) Get() (T, error) {
	if a.Fault != nil {
		return a.Value, a.Fault
	}
	if !a.Asked {
		return a.Value, context.Canceled
	}
	return a.Value, nil
}

// Known reports whether there is a value.
func (a Of[T]) Known() bool { return a.Asked && a.Fault == nil }

// Kind is what a check needs to know of an error.
type Kind string

// The kinds. Any other error has none.
const (
	Silence Kind = "no-answer" // The read was given up on.
	Absent  Kind = "absent"    // The file does not exist.
	Denied  Kind = "denied"    // This process lacks the right.
	Down    Kind = "down"      // A service is not running.
	Self    Kind = "self"      // The program that was to be run is hnsgate itself.
)

// Fault is an error as a plain value.
type Fault struct {
	Kind Kind `json:",omitzero"`
	Text string

	cause error
}

// FaultOf returns err as a plain value, or nil if there is no error.
func FaultOf(err error) *Fault {
	if err == nil {
		return nil
	}
	f := &Fault{Text: err.Error(), cause: err}
	inner, hasInner := errors.AsType[*Fault](err)
	switch {
	case hasInner:
		f.Kind = inner.Kind
	case IsSilence(err):
		f.Kind = Silence
	case errors.Is(err, fs.ErrNotExist):
		f.Kind = Absent
	case errors.Is(err, fs.ErrPermission):
		f.Kind = Denied
	}
	return f
}

// Error returns the text of the error.
func (f *Fault) Error() string { return f.Text }

// Unwrap returns the error that f was made of. One that was saved has lost it.
func (f *Fault) Unwrap() error { return f.cause }

// Has reports whether there is a fault, and of this kind.
func (f *Fault) Has(kind Kind) bool { return f != nil && f.Kind == kind }

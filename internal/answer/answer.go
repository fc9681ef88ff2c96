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

// From is the answer of a read that returned these.
func From[T any](value T, err error) Of[T] {
	if err != nil {
		return Of[T]{Asked: true, Fault: FaultOf(err)}
	}
	return Of[T]{Asked: true, Value: value}
}

// Ask runs read, unless it has been asked already.
func (a *Of[T]) Ask(read func() (T, error)) {
	if !a.Asked {
		began := time.Now()
		*a = From(read())
		a.Took = time.Since(began)
	}
}

// Get returns what the read did. What was never asked counts as not answered.
func (a Of[T]) Get() (T, error) {
	if a.Fault != nil {
		return a.Value, a.Fault
	} else if !a.Asked {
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
	Silence Kind = "no-answer" // the read was given up on
	Absent  Kind = "absent"
	Denied  Kind = "denied"
	Down    Kind = "down" // a service is not running
	Self    Kind = "self" // a program is this one
)

// Fault is an error as a plain value.
type Fault struct {
	Kind Kind `json:",omitzero"`
	Text string

	cause error
}

// FaultOf returns nil for nil.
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

func (f *Fault) Error() string { return f.Text }

// Unwrap returns the error that f was made of. One that was saved has lost it.
func (f *Fault) Unwrap() error { return f.cause }

// Has reports whether there is a fault, and of this kind.
func (f *Fault) Has(kind Kind) bool { return f != nil && f.Kind == kind }

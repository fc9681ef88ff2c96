package build

import (
	"fmt"
	"os"
	"slices"
)

// Script is a T for a program that is not a test.
type Script struct{ cleanups []func() }

// Helper does nothing.
func (*Script) Helper() {}

// Cleanup adds to what Close does.
func (s *Script) Cleanup(f func()) { s.cleanups = append(s.cleanups, f) }

// Fatalf cleans up and ends the program.
func (s *Script) Fatalf(format string, args ...any) {
	fmt.Fprintf(os.Stderr, format+"\n", args...)
	s.Close()
	os.Exit(1)
}

// Close runs the clean-ups, the last one first.
func (s *Script) Close() {
	cleanups := s.cleanups
	s.cleanups = nil
	for _, f := range slices.Backward(cleanups) {
		f()
	}
}

package build

import "time"

// timeout is far beyond anything that a suite waits for, even on a loaded machine.
const timeout = 90 * time.Second

// Eventually waits until done is true, and fails the test if it never is.
func Eventually(t T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(timeout); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// Go runs f in the background, and returns a channel with its result.
func Go[R any](f func() R) <-chan R {
	result := make(chan R, 1)
	go func() { result <- f() }()
	return result
}

// Package replay plays seeded boots and histories of a node against several set-ups,
// and judges each pod by its outcome alone. docs/performance.md has the method.
package replay

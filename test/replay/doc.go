// Package replay plays seeded boots of a node against three set-ups, and judges
// each pod from the simulator's record alone. docs/performance.md has the method.
package replay

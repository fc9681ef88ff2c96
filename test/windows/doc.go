// Package windows tests the shipped Windows binaries on the simulated node.
package windows

// Package contract tests HNS and Windows, not hnsgate: each test is one thing that hnsgate assumes of them.
// It runs unchanged on the simulated node and on a real one. make contract builds it as one program.
package contract

// Package cluster tests the Linux build, and the chart, on a real one-node Kubernetes with containerd 2.
package cluster

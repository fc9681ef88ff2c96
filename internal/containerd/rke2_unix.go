//go:build !windows

package containerd

// readRKE2 is never called here. Leaving it out keeps a YAML parser out of the Linux build.
func readRKE2(launch) Runtime { return Runtime{} }

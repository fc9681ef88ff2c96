package saved

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"fmt"
	"io"

	"github.com/hnsgate/hnsgate/internal/ops/doctor/survey"
)

// The limits. A node with 25,000 endpoints unpacks to about 30 MiB, and its node.json has under 1 MiB.
const (
	maxUnpacked = 256 << 20
	maxJudged   = 32 << 20
	maxEntries  = 10_000
	// maxCluster has room for as many Nodes as --nodes takes, each as large as can be.
	maxCluster = 160 << 20
	// Each value takes far more memory than its text, a pod or a line of the log most of all.
	maxValues        = 750_000 // in one entry
	maxClusterValues = 4_000_000
	maxLogLines      = 50_000
	maxPods          = 20_000
)

// unpack returns the entries that are judged, by name. It checks the limits, and the checksums of all entries.
func unpack(file io.ReaderAt, size int64) (map[string][]byte, error) {
	if size > maxUnpacked {
		return nil, tooLarge("it", maxUnpacked)
	}
	archive, err := zip.NewReader(file, size)
	if err != nil {
		return nil, fmt.Errorf("it is cut short, damaged as by > in Windows PowerShell, or no zip file: %w", err)
	}
	if len(archive.File) > maxEntries {
		return nil, fmt.Errorf("it has over the limit of %d entries", maxEntries)
	}

	entries := map[string][]byte{}
	room := uint64(maxUnpacked)
	for _, f := range archive.File {
		// The stated size can be relied on, because package zip reads no further.
		if f.UncompressedSize64 > room {
			return nil, tooLarge("it", maxUnpacked)
		}
		room -= f.UncompressedSize64
		switch f.Name {
		case aboutEntry, nodeEntry, logEntry:
			entries[f.Name], err = readJudged(f, maxJudged, maxValues)
		case clusterEntry:
			entries[f.Name], err = readJudged(f, maxCluster, maxClusterValues)
		default:
			err = copyEntry(io.Discard, f)
		}
		if err != nil {
			return nil, err
		}
	}
	return entries, nil
}

func tooLarge(what string, limit uint64) error {
	return fmt.Errorf("%s unpacks past the limit of %d MiB", what, limit>>20)
}

// readJudged returns the content of an entry, if that is small enough to be decoded.
func readJudged(f *zip.File, sizeLimit uint64, valueLimit int) ([]byte, error) {
	if f.UncompressedSize64 > sizeLimit {
		return nil, tooLarge(f.Name, sizeLimit)
	}
	var buffer bytes.Buffer
	if err := copyEntry(&buffer, f); err != nil {
		return nil, err
	}
	content := buffer.Bytes()
	values := bytes.Count(content, []byte(",")) + bytes.Count(content, []byte("{"))
	if values > valueLimit {
		return nil, fmt.Errorf("%s has over the limit of %d values", f.Name, valueLimit)
	}
	if err := checkItemCount(f.Name, content); err != nil {
		return nil, err
	}
	return content, nil
}

// copyEntry reads an entry to its end, where package zip verifies the checksum.
func copyEntry(to io.Writer, f *zip.File) error {
	r, err := f.Open()
	if err != nil {
		return fmt.Errorf("it is damaged: %.80q: %w", f.Name, err)
	}
	if _, err := io.Copy(to, r); err != nil {
		return fmt.Errorf("it is damaged: %.80q: %w", f.Name, err)
	}
	return nil
}

// checkItemCount returns an error for too many pods, Nodes or lines. It counts the items of a list
// as empty structs, which take no memory. JSON that is not valid is reported later, by decode.
func checkItemCount(name string, content []byte) error {
	switch name {
	case nodeEntry:
		var node struct{ Pods struct{ List []struct{} } }
		if err := json.Unmarshal(content, &node); err == nil && len(node.Pods.List) > maxPods {
			return fmt.Errorf("%s has over the limit of %d pods", name, maxPods)
		}
	case clusterEntry:
		var nodes []struct{}
		if err := json.Unmarshal(content, &nodes); err == nil && len(nodes) > survey.MaxNodes {
			return fmt.Errorf("%s has over the limit of %d Nodes", name, survey.MaxNodes)
		}
	case logEntry:
		if bytes.Count(content, []byte("\n")) > maxLogLines {
			return fmt.Errorf("%s has over the limit of %d lines", name, maxLogLines)
		}
	}
	return nil
}

package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/hnsgate/hnsgate/internal/ops/doctor"
	"github.com/hnsgate/hnsgate/internal/ops/doctor/saved"
	"github.com/hnsgate/hnsgate/internal/sys/files"
)

// save writes the support file of doctor --save, and warns of what it contains.
func (c *command) save(ctx context.Context, n saved.Node, path string) error {
	if err := c.writeSaved(ctx, n, path); err != nil {
		return fmt.Errorf("--save %s: %w", path, err)
	}
	// The file is saved even if nobody reads stderr.
	_, _ = fmt.Fprintf(c.stderr, "%s: the node is saved. "+
		"Known secrets are blanked, but it has addresses and the names of pods, and error messages: "+
		"read its report.txt and log.jsonl before you share it.\n", c.profile.Name)
	return nil
}

func (c *command) writeSaved(ctx context.Context, n saved.Node, path string) error {
	file, err := saved.Pack(ctx, c.machine, n)
	if err != nil {
		return err
	}
	if path == "-" {
		_, err := c.stdout.Write(file)
		return err
	}
	return files.Replace(path, bytes.NewReader(file), 0o600)
}

// judgeSaved reports on the support file of doctor --from.
func (c *command) judgeSaved(f doctorFlags) error {
	n, err := readSaved(f.from)
	if err != nil {
		return usageError{fmt.Errorf("--from %s: %w", f.from, err)}
	}
	if f.Members == nil {
		f.Members = n.Members
	}
	return c.report(doctor.Judge(n.Node, f.Options), f)
}

func readSaved(path string) (saved.Node, error) {
	info, err := os.Stat(path)
	if err != nil {
		return saved.Node{}, files.WithoutPaths(err)
	}
	if !info.Mode().IsRegular() { // Opening a pipe could hang.
		return saved.Node{}, errors.New("it is not a file")
	}
	f, err := os.Open(path)
	if err != nil {
		return saved.Node{}, err
	}
	defer f.Close()
	return saved.Read(f, info.Size())
}

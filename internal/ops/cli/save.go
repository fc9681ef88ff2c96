package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/hnsgate/hnsgate/internal/ops/doctor"
	"github.com/hnsgate/hnsgate/internal/ops/doctor/saved"
	"github.com/hnsgate/hnsgate/internal/sys/files"
)

func (c *command) save(ctx context.Context, n saved.Node, path string) error {
	file, err := saved.Pack(ctx, c.machine, n)
	if err == nil && path == "-" {
		_, err = c.stdout.Write(file)
	} else if err == nil {
		err = files.Replace(path, file, 0o600)
	}
	if err != nil {
		return fmt.Errorf("--save %s: %w", path, err)
	}
	_, _ = fmt.Fprintf(c.stderr, "%s: the node is saved. "+
		"Known secrets are blanked, but it has addresses and the names of pods, and error messages: "+
		"read its report.txt and log.jsonl before you share it.\n", c.profile.Name)
	return nil
}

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
		return saved.Node{}, cmp.Or(errors.Unwrap(err), err)
	} else if !info.Mode().IsRegular() { // opening a pipe could hang
		return saved.Node{}, errors.New("it is not a file")
	}
	f, err := os.Open(path)
	if err != nil {
		return saved.Node{}, err
	}
	defer f.Close()
	return saved.Read(f, info.Size())
}

package main

import (
	"archive/tar"
	"bytes"
	"os"
	"path/filepath"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
)

// writeArchive writes the image to the file to, as an OCI layout in a tar file.
func writeArchive(image v1.Image, tag, to string, platform v1.Platform) error {
	dir, err := os.MkdirTemp("", "hnsgate-image-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }() // A temporary folder that stays does no harm.
	folder, err := layout.Write(dir, empty.Index)
	if err != nil {
		return err
	}
	names := map[string]string{
		"io.containerd.image.name":          tag,
		"org.opencontainers.image.ref.name": tag[strings.LastIndex(tag, ":")+1:],
	}
	if err := folder.AppendImage(image, layout.WithAnnotations(names), layout.WithPlatform(platform)); err != nil {
		return err
	}
	return packFolder(dir, to)
}

func packFolder(dir, to string) error {
	var out bytes.Buffer
	archive := tar.NewWriter(&out)
	if err := archive.AddFS(os.DirFS(dir)); err != nil {
		return err
	}
	if err := archive.Close(); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(to), 0o755); err != nil {
		return err
	}
	return os.WriteFile(to, out.Bytes(), 0o644)
}

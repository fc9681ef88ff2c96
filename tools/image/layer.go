package main

import (
	"archive/tar"
	"bytes"
	"encoding/base64"
	"io"
	"os"
	"path/filepath"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	ocitypes "github.com/google/go-containerregistry/pkg/v1/types"
)

// layerFor returns a layer with the binaries in the folder from, in the format of the base image.
func layerFor(base v1.Image, from string) (v1.Layer, error) {
	content, err := layerContent(from)
	if err != nil {
		return nil, err
	}
	kind := ocitypes.OCILayer
	manifestKind, _ := base.MediaType() // A base that does not say is taken for an OCI image.
	if manifestKind == ocitypes.DockerManifestSchema2 {
		kind = ocitypes.DockerLayer
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(content)), nil }
	return tarball.LayerFromOpener(open, tarball.WithMediaType(kind))
}

// layerContent returns a tar file that puts the binaries in C:\hnsgate.
// A Windows layer keeps its files under Files, and must have Hives.
func layerContent(from string) ([]byte, error) {
	var out bytes.Buffer
	archive := tar.NewWriter(&out)
	for _, folder := range []string{"Files/", "Hives/", "Files/hnsgate/"} {
		if err := addEntry(archive, folder, tar.TypeDir, nil); err != nil {
			return nil, err
		}
	}
	for _, program := range []string{"calico-win.exe", "flannel-win.exe"} {
		data, err := os.ReadFile(filepath.Join(from, program))
		if err != nil {
			return nil, err
		}
		if err := addEntry(archive, "Files/hnsgate/"+program, tar.TypeReg, data); err != nil {
			return nil, err
		}
	}
	if err := archive.Close(); err != nil {
		return nil, err
	}
	return out.Bytes(), nil
}

func addEntry(archive *tar.Writer, name string, kind byte, data []byte) error {
	header := &tar.Header{
		Name:       name,
		Typeflag:   kind,
		Size:       int64(len(data)),
		Mode:       0o555,
		Format:     tar.FormatPAX,
		PAXRecords: map[string]string{"MSWINDOWS.rawsd": base64.StdEncoding.EncodeToString(securityDescriptor())},
	}
	if err := archive.WriteHeader(header); err != nil {
		return err
	}
	_, err := archive.Write(data)
	return err
}

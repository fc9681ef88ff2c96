// Command image builds the DaemonSet's image as an OCI archive, with no Docker daemon.
package main

import (
	"archive/tar"
	"bytes"
	"cmp"
	"encoding/base64"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/go-containerregistry/pkg/crane"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	ocitypes "github.com/google/go-containerregistry/pkg/v1/types"
)

func main() {
	base := flag.String("base", "", "the base image: a reference, or a file from docker save")
	from := flag.String("from", "", "the folder with the Windows binaries")
	arch := flag.String("arch", "amd64", "their architecture")
	tag := flag.String("tag", "", "the image's name")
	to := flag.String("to", "", "the archive to write")
	flag.Parse()
	if *base == "" {
		log.Fatal("name the base image: make image BASE=...")
	}
	if *arch != "amd64" {
		log.Fatalf("there can be no image for %s: Microsoft's HostProcess base image is amd64 only", *arch)
	}
	if err := run(*base, *from, *tag, *to, v1.Platform{OS: "windows", Architecture: *arch}); err != nil {
		log.Fatal(err)
	}
}

func run(base, from, tag, to string, platform v1.Platform) error {
	image, err := loadBase(base, platform)
	if err != nil {
		return fmt.Errorf("reading the base %s: %w", base, err)
	}
	config, err := image.ConfigFile()
	if err != nil {
		return err
	} else if config.OS != platform.OS {
		return fmt.Errorf("the base %s is for %q, not for Windows", base, config.OS)
	}
	files, err := windowsLayer(from)
	if err != nil {
		return err
	}
	kind := ocitypes.OCILayer
	if manifestKind, _ := image.MediaType(); manifestKind == ocitypes.DockerManifestSchema2 {
		kind = ocitypes.DockerLayer
	}
	layer, err := tarball.LayerFromOpener(func() (io.ReadCloser, error) {
		return io.NopCloser(bytes.NewReader(files)), nil
	}, tarball.WithMediaType(kind))
	if err == nil {
		image, err = mutate.AppendLayers(image, layer)
	}
	if err != nil {
		return err
	}
	return writeArchive(image, tag, to, platform)
}

func loadBase(base string, platform v1.Platform) (v1.Image, error) {
	if _, err := os.Stat(base); err == nil || strings.HasSuffix(base, ".tar") {
		return crane.Load(base)
	}
	return crane.Pull(base, crane.WithPlatform(&platform))
}

// windowsLayer has the binaries in C:\hnsgate. A Windows layer keeps its files under Files, and must have Hives.
func windowsLayer(from string) ([]byte, error) {
	var out bytes.Buffer
	archive := tar.NewWriter(&out)
	for _, name := range []string{"Files/", "Hives/", "Files/hnsgate/", "Files/hnsgate/calico-win.exe",
		"Files/hnsgate/flannel-win.exe"} {
		header := &tar.Header{Name: name, Typeflag: tar.TypeDir, Mode: 0o555, Format: tar.FormatPAX}
		header.PAXRecords = map[string]string{"MSWINDOWS.rawsd": base64.StdEncoding.EncodeToString(securityDescriptor())}
		var data []byte
		if !strings.HasSuffix(name, "/") {
			var err error
			data, err = os.ReadFile(filepath.Join(from, filepath.Base(name)))
			if err != nil {
				return nil, err
			}
			header.Typeflag, header.Size = tar.TypeReg, int64(len(data))
		}
		if err := archive.WriteHeader(header); err != nil {
			return nil, err
		}
		if _, err := archive.Write(data); err != nil {
			return nil, err
		}
	}
	err := archive.Close()
	return out.Bytes(), err
}

func writeArchive(image v1.Image, tag, to string, platform v1.Platform) error {
	dir, err := os.MkdirTemp("", "hnsgate-image-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	folder, err := layout.Write(dir, empty.Index)
	if err != nil {
		return err
	}
	names := map[string]string{"io.containerd.image.name": tag,
		"org.opencontainers.image.ref.name": tag[strings.LastIndex(tag, ":")+1:]}
	if err := folder.AppendImage(image, layout.WithAnnotations(names), layout.WithPlatform(platform)); err != nil {
		return err
	}
	var out bytes.Buffer
	archive := tar.NewWriter(&out)
	if err := cmp.Or(archive.AddFS(os.DirFS(dir)), archive.Close(), os.MkdirAll(filepath.Dir(to), 0o755)); err != nil {
		return err
	}
	return os.WriteFile(to, out.Bytes(), 0o644)
}

// Command dist packs the built binaries into release archives and the chart into its package, with SBOMs and checksums.
// No time, owner or order from the build machine gets in.
package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// epoch is the earliest time that a zip file can store.
var epoch = time.Date(1980, 1, 1, 0, 0, 0, 0, time.UTC)

var programs = []string{"flannel-win", "calico-win"}

type file struct {
	name string
	mode fs.FileMode
	data []byte
}

func main() {
	version := flag.String("version", "", "the release")
	from := flag.String("from", "", "a folder with a folder OS-ARCH for each platform")
	to := flag.String("to", "", "the folder for the archives")
	image := flag.String("image", "", "the chart's default image")
	cyclonedx := flag.String("cyclonedx", "", "the path of cyclonedx-gomod")
	flag.Parse()
	if err := run(*version, *image, *from, *to, *cyclonedx); err != nil {
		log.Fatal(err)
	}
}

func run(version, image, from, to, cyclonedx string) error {
	if err := os.MkdirAll(to, 0o755); err != nil {
		return err
	}
	var sums []byte
	publish := func(name string, data []byte) error {
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(data), name)
		return os.WriteFile(filepath.Join(to, name), data, 0o644)
	}
	write := func(name string, files []file, pack func(*bytes.Buffer, []file) error) error {
		var archive bytes.Buffer
		err := pack(&archive, files)
		return errors.Join(err, publish(name, archive.Bytes()))
	}
	for _, platform := range []string{"linux-amd64", "linux-arm64", "windows-amd64", "windows-arm64"} {
		exe, extension, pack := "", ".tar.gz", packTar
		if strings.HasPrefix(platform, "windows") {
			exe, extension, pack = ".exe", ".zip", packZip
		}
		files, err := contents(filepath.Join(from, platform), exe)
		if err == nil {
			err = write(fmt.Sprintf("hnsgate-%s-%s%s", version, platform, extension), files, pack)
		}
		for _, program := range programs {
			data, errSBOM := sbom(cyclonedx, filepath.Join(from, platform, program+exe), version)
			err = errors.Join(err, errSBOM, publish(fmt.Sprintf("%s-%s-%s.cdx.json", program, version, platform), data))
		}
		if err != nil {
			return err
		}
	}
	files, err := chart(version, image)
	if err == nil {
		err = write("hnsgate-"+chartVersion(version)+".tgz", files, packTar)
	}
	if err != nil {
		return err
	}
	name := "hnsgate-" + version + "-image.tar"
	if data, err := os.ReadFile(filepath.Join(to, name)); err == nil { // there is none without a base
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(data), name)
	}
	return os.WriteFile(filepath.Join(to, "SHA256SUMS"), sums, 0o644)
}

func contents(built, exe string) ([]file, error) {
	files := []file{{name: "flannel-win" + exe, mode: 0o755}, {name: "calico-win" + exe, mode: 0o755},
		{name: "LICENSE", mode: 0o644}, {name: "README.md", mode: 0o644}, {name: "CONTRIBUTING.md", mode: 0o644},
		{name: "SECURITY.md", mode: 0o644}}
	for _, pattern := range []string{"docs/*.md", "examples/*", "deploy/*.yaml", "deploy/Containerfile",
		"deploy/chart/*.*", "deploy/chart/templates/*"} {
		names, _ := filepath.Glob(pattern) // fails only on a bad pattern
		for _, name := range names {
			files = append(files, file{name: filepath.ToSlash(name), mode: 0o644})
		}
	}
	for i, f := range files {
		path := f.name
		if f.mode&0o111 != 0 {
			path = filepath.Join(built, f.name)
		}
		var err error
		files[i].data, err = os.ReadFile(path)
		if err != nil {
			return nil, err
		}
	}
	others, err := licences(filepath.Join(built, programs[0]+exe), filepath.Join(built, programs[1]+exe))
	return append(files, others...), err
}

func packZip(out *bytes.Buffer, files []file) error {
	archive := zip.NewWriter(out)
	for _, f := range files {
		header := &zip.FileHeader{Name: f.name, Method: zip.Deflate, Modified: epoch}
		header.SetMode(f.mode)
		w, err := archive.CreateHeader(header)
		if err != nil {
			return err
		}
		if _, err := w.Write(f.data); err != nil {
			return err
		}
	}
	return archive.Close()
}

func packTar(out *bytes.Buffer, files []file) error {
	compressed := gzip.NewWriter(out)
	archive := tar.NewWriter(compressed)
	for _, f := range files {
		if err := archive.WriteHeader(&tar.Header{Name: f.name, Mode: int64(f.mode), Size: int64(len(f.data)),
			ModTime: epoch}); err != nil {
			return err
		}
		if _, err := archive.Write(f.data); err != nil {
			return err
		}
	}
	return errors.Join(archive.Close(), compressed.Close())
}

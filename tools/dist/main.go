// Command dist packs the built binaries into release archives and the chart into its package, with SBOMs and checksums.
// No time, owner or order from the build machine gets in.
package main

import (
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path/filepath"
)

var programs = []string{"flannel-win", "calico-win"}

// platform is a system for which there is an archive.
type platform struct {
	name    string
	exe     string
	archive string
	pack    func([]file) ([]byte, error)
}

var platforms = []platform{
	{name: "linux-amd64", archive: ".tar.gz", pack: packTar},
	{name: "linux-arm64", archive: ".tar.gz", pack: packTar},
	{name: "windows-amd64", exe: ".exe", archive: ".zip", pack: packZip},
	{name: "windows-arm64", exe: ".exe", archive: ".zip", pack: packZip},
}

// release has the flags, and the checksums of what has been written so far.
type release struct {
	version   string
	from      string
	to        string
	image     string
	cyclonedx string

	sums []byte
}

func main() {
	var r release
	flag.StringVar(&r.version, "version", "", "the release")
	flag.StringVar(&r.from, "from", "", "a folder with a folder OS-ARCH for each platform")
	flag.StringVar(&r.to, "to", "", "the folder for the archives")
	flag.StringVar(&r.image, "image", "", "the chart's default image")
	flag.StringVar(&r.cyclonedx, "cyclonedx", "", "the path of cyclonedx-gomod")
	flag.Parse()
	if err := r.write(); err != nil {
		log.Fatal(err)
	}
}

func (r *release) write() error {
	if err := os.MkdirAll(r.to, 0o755); err != nil {
		return err
	}
	for _, p := range platforms {
		if err := r.writeArchive(p); err != nil {
			return err
		}
		if err := r.writeSBOMs(p); err != nil {
			return err
		}
	}
	if err := r.writeChart(); err != nil {
		return err
	}
	if err := r.addImageSum(); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(r.to, "SHA256SUMS"), r.sums, 0o644)
}

func (r *release) binary(program string, p platform) string {
	return filepath.Join(r.from, p.name, program+p.exe)
}

func (r *release) writeArchive(p platform) error {
	var binaries []string
	for _, program := range programs {
		binaries = append(binaries, r.binary(program, p))
	}
	files, err := contents(binaries)
	if err != nil {
		return err
	}
	archive, err := p.pack(files)
	if err != nil {
		return err
	}
	return r.publish(fmt.Sprintf("hnsgate-%s-%s%s", r.version, p.name, p.archive), archive)
}

func (r *release) writeSBOMs(p platform) error {
	for _, program := range programs {
		data, err := sbom(r.cyclonedx, r.binary(program, p), r.version)
		if err != nil {
			return err
		}
		if err := r.publish(fmt.Sprintf("%s-%s-%s.cdx.json", program, r.version, p.name), data); err != nil {
			return err
		}
	}
	return nil
}

func (r *release) writeChart() error {
	files, err := chart(r.version, r.image)
	if err != nil {
		return err
	}
	archive, err := packTar(files)
	if err != nil {
		return err
	}
	return r.publish("hnsgate-"+chartVersion(r.version)+".tgz", archive)
}

// addImageSum adds the checksum of the image that make has built. Without a base image there is none.
func (r *release) addImageSum() error {
	name := "hnsgate-" + r.version + "-image.tar"
	data, err := os.ReadFile(filepath.Join(r.to, name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	r.addSum(name, data)
	return nil
}

func (r *release) publish(name string, data []byte) error {
	r.addSum(name, data)
	return os.WriteFile(filepath.Join(r.to, name), data, 0o644)
}

func (r *release) addSum(name string, data []byte) {
	r.sums = fmt.Appendf(r.sums, "%x  %s\n", sha256.Sum256(data), name)
}

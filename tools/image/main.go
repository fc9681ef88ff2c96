// Command image builds the DaemonSet's image as an OCI archive, with no Docker daemon.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/google/go-containerregistry/pkg/crane"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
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
	}
	if config.OS != platform.OS {
		return fmt.Errorf("the base %s is for %q, not for Windows", base, config.OS)
	}
	layer, err := layerFor(image, from)
	if err != nil {
		return err
	}
	image, err = mutate.AppendLayers(image, layer)
	if err != nil {
		return err
	}
	return writeArchive(image, tag, to, platform)
}

// loadBase reads the base image from a file, or else pulls it.
func loadBase(base string, platform v1.Platform) (v1.Image, error) {
	_, err := os.Stat(base)
	if err == nil || strings.HasSuffix(base, ".tar") {
		return crane.Load(base)
	}
	return crane.Pull(base, crane.WithPlatform(&platform))
}

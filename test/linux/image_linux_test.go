package linux

import (
	"archive/tar"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/hnsgate/hnsgate/test/build"
	"github.com/hnsgate/hnsgate/test/local"
)

func TestTheImageOnAStandInBase(t *testing.T) {
	n := local.New(t)
	makeImage := func(goos, arch string) error {
		n.Write("base.tar", local.Image(t, goos, "localhost/base:1", nil))
		_, err := build.Run(build.Root(), nil, "make", "image", "VERSION=v1.2.3", "GOARCH="+arch, "BASE="+n.Path("base.tar"), "BIN="+n.Path("bin"), "DIST="+n.Path("dist"))
		return err
	}
	if err := makeImage("linux", "amd64"); err == nil || !strings.Contains(err.Error(), "not for Windows") {
		t.Errorf("on a Linux base: %v", err)
	}
	if err := makeImage("windows", "arm64"); err == nil || !strings.Contains(err.Error(), "amd64 only") {
		t.Errorf("for arm64: %v", err)
	}
	build.Must(t, makeImage("windows", "amd64"))

	run := func(args ...string) string {
		out, err := build.Run(n.Path(""), nil, args[0], args[1:]...)
		build.Must(t, err)
		return out
	}
	run("tar", "-xf", "dist/hnsgate-v1.2.3-image.tar")
	type blob struct{ Digest string }
	path := func(b blob) string { return "blobs/sha256/" + strings.TrimPrefix(b.Digest, "sha256:") }
	var doc struct{ Manifests, Layers []blob }
	build.Must(t, json.Unmarshal([]byte(run("cat", "index.json")), &doc))
	build.Must(t, json.Unmarshal([]byte(run("cat", path(doc.Manifests[0]))), &doc))
	if len(doc.Layers) != 2 || !strings.Contains(run("cat", "index.json", "oci-layout"), "hnsgate:v1.2.3") {
		t.Fatalf("got %+v", doc)
	}
	layer := tar.NewReader(strings.NewReader(run("gzip", "-dc", path(doc.Layers[1]))))
	for header, err := layer.Next(); !errors.Is(err, io.EOF); header, err = layer.Next() {
		build.Must(t, err)
		if header.PAXRecords["MSWINDOWS.rawsd"] == "" {
			t.Errorf("%s has no security descriptor", header.Name)
		}
	}
	for _, name := range []string{"flannel-win.exe", "calico-win.exe"} {
		if run("tar", "-xzOf", path(doc.Layers[1]), "Files/hnsgate/"+name) != run("cat", "bin/windows-amd64/"+name) {
			t.Errorf("the image has another %s", name)
		}
	}
}

package windows

import (
	"archive/zip"
	"crypto/sha256"
	"debug/buildinfo"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/hnsgate/hnsgate/test/build"
	"github.com/hnsgate/hnsgate/test/node"
)

// The clone has what is committed, so this fails for a file that was never added.
func TestTheReleaseArchives(t *testing.T) {
	run := func(dir string, args ...string) string {
		out, err := build.Run(dir, nil, args[0], args[1:]...)
		build.Must(t, err)
		return out
	}
	var dists, sums []string
	for range 2 {
		clone := filepath.Join(t.TempDir(), "clone")
		run("", "git", "-c", "safe.directory=*", "clone", "--quiet", build.Root(), clone)
		run(clone, "make", "dist", "VERSION=v9.8.7")
		dists, sums = append(dists, clone+"/dist"), append(sums, run(clone+"/dist", "cat", "SHA256SUMS"))
	}
	if checked := run(dists[0], "sha256sum", "--check", "SHA256SUMS"); sums[0] != sums[1] || strings.Count(checked, ": OK") != 13 {
		t.Errorf("two clones built\n%s\n%s\n%s", sums[0], sums[1], checked)
	}
	contains(t, run(dists[0], "tar", "-tvf", "hnsgate-v9.8.7-linux-arm64.tar.gz"), "-rwxr-xr-x", "flannel-win", "calico-win", "LICENSE", "deploy/daemonset.yaml", "deploy/chart/templates/daemonset.yaml", "deploy/chart/values.schema.json")
	sbomsNameTheirBinariesPlatform(t, filepath.Dir(dists[0]))

	s := node.Deploy(t, node.RKE2Flannel)
	archive, err := zip.OpenReader(filepath.Join(dists[0], "hnsgate-v9.8.7-windows-amd64.zip"))
	build.Must(t, err)
	defer archive.Close()
	build.Must(t, os.CopyFS(s.Path(`C:\hnsgate`), archive))

	const exe = `C:\hnsgate\flannel-win.exe`
	info, err := buildinfo.ReadFile(s.Path(exe))
	build.Must(t, err)
	sbom := run(dists[0], "cat", "flannel-win-v9.8.7-windows-amd64.cdx.json")
	contains(t, sbom, `"bomFormat": "CycloneDX"`, fmt.Sprintf("%x", sha256.Sum256([]byte(s.Read(exe)))), "hcsshim", "pkg:golang/std@")
	for _, module := range append(info.Deps, &debug.Module{Path: "go"}) {
		if len(s.List(`C:\hnsgate\licenses\`+strings.ReplaceAll(module.Path, "/", `\`))) == 0 {
			t.Errorf("the archive has no licence of %s", module.Path)
		}
		if module.Version != "" {
			contains(t, sbom, module.Path+"@"+module.Version)
		}
	}
	exits(t, s.Run(`C:\hnsgate\calico-win.exe`, "version"), 0, "calico-win v9.8.7 windows/amd64")
	exits(t, s.Run(exe, "install"), 0)
	succeeds(t, s.Call("RELOAD", ""))
	add := s.Add("web")
	s.AwaitCheck("web", "subnet-file")
	s.BringUp()
	getsAddress(t, <-add)
	exits(t, s.Run(exe, "uninstall"), 0)
	if len(s.List(s.Conf)) != 1 || len(s.List(s.Bin)) != len(s.Plugins) {
		t.Errorf("after uninstall: %v and %v", s.List(s.Conf), s.List(s.Bin))
	}
}

// sbomsNameTheirBinariesPlatform compares each package URL with the build information of the binary that it describes.
func sbomsNameTheirBinariesPlatform(t *testing.T, checkout string) {
	binaries, err := filepath.Glob(checkout + "/.build/dist/*/*")
	build.Must(t, err)
	if len(binaries) != 8 {
		t.Fatalf("the release has the binaries %v", binaries)
	}
	for _, binary := range binaries {
		info, err := buildinfo.ReadFile(binary)
		build.Must(t, err)
		built := map[string]string{}
		for _, setting := range info.Settings {
			built[setting.Key] = setting.Value
		}
		name := fmt.Sprintf("%s-v9.8.7-%s.cdx.json", strings.TrimSuffix(filepath.Base(binary), ".exe"), filepath.Base(filepath.Dir(binary)))
		sbom, err := os.ReadFile(filepath.Join(checkout, "dist", name))
		build.Must(t, err)

		purls := regexp.MustCompile(`"purl": "[^"?]+\?([^"#]+)`).FindAllStringSubmatch(strings.ReplaceAll(string(sbom), `\u0026`, "&"), -1)
		if len(purls) <= len(info.Deps) {
			t.Errorf("%s has %d package URLs for %d modules", name, len(purls), len(info.Deps))
		}
		for _, purl := range purls {
			qualifiers, err := url.ParseQuery(purl[1])
			build.Must(t, err)
			if qualifiers.Get("goos") != built["GOOS"] || qualifiers.Get("goarch") != built["GOARCH"] {
				t.Errorf("%s has %s, but its binary is for %s/%s", name, purl[0], built["GOOS"], built["GOARCH"])
			}
		}
	}
}

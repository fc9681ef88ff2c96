package pods

import (
	"encoding/json"
	"errors"
	"io/fs"
	"net/netip"
	"os"
	"path/filepath"
	"strings"

	"github.com/containernetworking/cni/pkg/utils"

	"github.com/hnsgate/hnsgate/internal/host"
	"github.com/hnsgate/hnsgate/pkg/textfile"
)

// maxRecordSize allows for the largest config, which a record holds in base64.
const maxRecordSize = 2 << 20

// record is what hnsgate reads of libcni's file of one attachment, which lasts from the
// end of ADD to the end of DEL. Its config is never decoded: it can hold credentials.
type record struct {
	ContainerID string
	IfName      string
	NetNS       string
	CNIArgs     [][2]string
	Result      struct {
		IP4        struct{ IP string } // up to CNI 0.2.0
		IPs        []struct{ Address string }
		Interfaces []struct{ Name, Sandbox string }
	}
}

// attached returns the pods that the runtime has attached in this boot.
func attached(m host.Memory) (pods []Pod, err error) {
	dir := filepath.Join(filepath.Dir(m.StateDir()), "results")
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	clock := m.Clock()
	for _, e := range entries {
		if info, err := e.Info(); err != nil || !clock.InThisBoot(info.ModTime()) {
			continue
		}
		path := filepath.Join(dir, e.Name())
		data, err := textfile.Read(path, maxRecordSize)
		if errors.Is(err, fs.ErrPermission) {
			return nil, err
		}
		// A record may be half written. Its ID must be fit for a command line.
		var r record
		if json.Unmarshal(data, &r) == nil && r.IfName != "lo" && utils.ValidateContainerID(r.ContainerID) == nil {
			pods = append(pods, r.pod(path))
		}
	}
	return pods, nil
}

func (r record) pod(path string) Pod {
	p := Pod{Sandbox: r.ContainerID, record: path, netns: strings.ToLower(strings.Trim(r.NetNS, "{}"))}
	for _, arg := range r.CNIArgs {
		switch arg[0] {
		case "K8S_POD_NAMESPACE":
			p.Namespace = arg[1]
		case "K8S_POD_NAME":
			p.Name = arg[1]
		}
	}
	address := r.Result.IP4.IP
	if len(r.Result.IPs) > 0 {
		address = r.Result.IPs[0].Address
	}
	prefix, _ := netip.ParsePrefix(address) // a result need not have one
	p.Address = prefix.Addr()
	for _, link := range r.Result.Interfaces {
		if link.Sandbox == "" && link.Name != "" {
			p.hostLinks = append(p.hostLinks, link.Name)
		}
	}
	return p
}

package containerd

import (
	"encoding/json"
	"errors"
	"io/fs"
	"net/netip"
	"os"
	"path/filepath"
	"time"

	"github.com/containernetworking/cni/pkg/utils"

	"github.com/hnsgate/hnsgate/internal/hns"
	"github.com/hnsgate/hnsgate/internal/sys/files"
	"github.com/hnsgate/hnsgate/internal/sys/volatile"
)

const (
	// maxRecordSize allows for the largest config, which a record has in base64.
	maxRecordSize = 2 << 20
	// writingTime is how long a record that is not whole may still be being written.
	writingTime = 10 * time.Second
)

var errNotWhole = errors.New("it is not a whole record")

// Record is what hnsgate keeps of libcni's file of one attachment, which lasts from the end
// of ADD to the end of DEL. It is a hint: it can outlive its sandbox, or go before it.
type Record struct {
	Path    string
	Written time.Time

	Namespace string
	Name      string
	Sandbox   string
	// Network is the name of the CNI config.
	Network string
	Address netip.Addr
	// NetNS is a GUID in lower case. containerd 1 leaves it out.
	NetNS string `json:",omitzero"`
	// HostLinks are the attachment's interfaces outside the pod.
	HostLinks []string `json:",omitzero"`
	// ClusterDNS is the pod's DNS server, unless the pod has chosen one of its own.
	ClusterDNS netip.Addr `json:",omitzero"`
}

// Exists reports whether the runtime still has the record.
func (r Record) Exists() bool {
	_, err := os.Stat(r.Path)
	return err == nil
}

// ReadRecords returns the records in dir that are of this boot, one for each sandbox, and what is wrong with
// each file that cannot be read. known has earlier records by path, which are read again only if they have changed.
func ReadRecords(
	dir string, clock volatile.Clock, known map[string]Record,
) (records []Record, unreadable []string, err error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, nil, err
	}
	sandboxes := map[string]bool{}
	for _, e := range entries {
		info, err := e.Info()
		if err != nil || !clock.InThisBoot(info.ModTime()) {
			continue
		}
		path := filepath.Join(dir, e.Name())
		r := known[path]
		if !r.Written.Equal(info.ModTime()) {
			r, err = readRecord(path)
			r.Written = info.ModTime()
		}
		if err != nil && isWorthReporting(err, info) {
			unreadable = append(unreadable, files.Describe(err))
		}
		if r.Sandbox != "" && !sandboxes[r.Sandbox] {
			sandboxes[r.Sandbox] = true
			records = append(records, r)
		}
	}
	return records, unreadable, nil
}

// isWorthReporting reports whether an error in reading this file may hide a pod.
func isWorthReporting(err error, file fs.FileInfo) bool {
	switch {
	case file.IsDir(), errors.Is(err, files.ErrUntrusted):
		// The runtime has not written it.
		return false
	case errors.Is(err, fs.ErrNotExist):
		// Its pod has just gone.
		return false
	case errors.Is(err, errNotWhole):
		return time.Since(file.ModTime()) >= writingTime
	default:
		return true
	}
}

// readRecord returns a zero record for a file that is of no pod's network.
func readRecord(path string) (Record, error) {
	// An ordinary user may make files in that folder.
	data, err := files.ReadTrusted(path, maxRecordSize)
	if err != nil {
		return Record{}, err
	}
	var file recordFile
	if err := json.Unmarshal(data, &file); err != nil {
		return Record{}, &fs.PathError{Op: "parse", Path: path, Err: errNotWhole}
	}
	fitsACommandLine := utils.ValidateContainerID(file.ContainerID) == nil
	if file.IfName == "lo" || !fitsACommandLine {
		return Record{}, nil
	}
	namespace := file.arg("K8S_POD_NAMESPACE")
	return Record{
		Path:       path,
		Namespace:  namespace,
		Name:       file.arg("K8S_POD_NAME"),
		Sandbox:    file.ContainerID,
		Network:    file.NetworkName,
		Address:    file.address(),
		NetNS:      hns.PlainID(file.NetNS),
		HostLinks:  file.hostLinks(),
		ClusterDNS: file.clusterDNS(namespace),
	}, nil
}

// recordFile is libcni's file without the config, which can contain credentials.
type recordFile struct {
	ContainerID    string
	IfName         string
	NetworkName    string
	NetNS          string
	CNIArgs        [][2]string
	CapabilityArgs struct {
		DNS struct{ Servers, Searches []string }
	}
	Result struct {
		// Up to CNI 0.2.0 a result has IP4, and after that IPs.
		IP4        struct{ IP string }
		IPs        []struct{ Address string }
		Interfaces []struct{ Name, Sandbox string }
	}
}

// arg returns the last value of a CNI argument, or "".
func (f recordFile) arg(name string) string {
	var value string
	for _, arg := range f.CNIArgs {
		if arg[0] == name {
			value = arg[1]
		}
	}
	return value
}

// address returns the pod's first address. It is zero if the result has none.
func (f recordFile) address() netip.Addr {
	text := f.Result.IP4.IP
	if len(f.Result.IPs) > 0 {
		text = f.Result.IPs[0].Address
	}
	prefix, err := netip.ParsePrefix(text)
	if err != nil {
		return netip.Addr{}
	}
	return prefix.Addr()
}

func (f recordFile) hostLinks() []string {
	var names []string
	for _, link := range f.Result.Interfaces {
		if link.Sandbox == "" && link.Name != "" {
			names = append(names, link.Name)
		}
	}
	return names
}

// clusterDNS returns the pod's DNS server if that is the cluster's, and otherwise zero.
// It goes by the three domains that kubelet puts first for a pod that uses the cluster's DNS.
func (f recordFile) clusterDNS(namespace string) netip.Addr {
	servers := f.CapabilityArgs.DNS.Servers
	domains := f.CapabilityArgs.DNS.Searches
	if len(servers) == 0 || len(domains) < 3 {
		return netip.Addr{}
	}
	if domains[0] != namespace+"."+domains[1] || domains[1] != "svc."+domains[2] {
		return netip.Addr{}
	}
	server, err := netip.ParseAddr(servers[0])
	if err != nil {
		return netip.Addr{}
	}
	return server
}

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

// maxRecordSize allows for the largest config, which a record has in base64.
const maxRecordSize = 2 << 20

// Record is what hnsgate keeps of libcni's file of one attachment, which lasts from the end
// of ADD to the end of DEL. It is a hint: it can outlive its sandbox, or go before it.
type Record struct {
	Path    string
	Written time.Time

	Namespace, Name string
	Sandbox         string
	Network         string // the name of its config
	Address         netip.Addr
	NetNS           string     `json:",omitzero"` // a GUID in lower case; containerd 1 leaves it out
	HostLinks       []string   `json:",omitzero"`
	ClusterDNS      netip.Addr `json:",omitzero"` // its DNS server, unless it has one of its own
}

// recordFile leaves out the config, which can contain credentials.
type recordFile struct {
	ContainerID    string
	IfName         string
	NetworkName    string
	NetNS          string
	CNIArgs        [][2]string
	CapabilityArgs struct{ DNS resolver }
	Result         struct {
		IP4        struct{ IP string } // up to CNI 0.2.0
		IPs        []struct{ Address string }
		Interfaces []struct{ Name, Sandbox string }
	}
}

type resolver struct{ Servers, Searches []string }

// clusterServer goes by the three domains that kubelet puts first for a pod that uses the cluster's DNS.
func (r resolver) clusterServer(namespace string) (server netip.Addr) {
	s := r.Searches
	if len(r.Servers) > 0 && len(s) >= 3 && s[0] == namespace+"."+s[1] && s[1] == "svc."+s[2] {
		server, _ = netip.ParseAddr(r.Servers[0]) // what is no address proves nothing
	}
	return server
}

// ReadRecords returns those in dir that are of this boot, one for each sandbox, and what is
// wrong with each file that cannot be read. It does not read again a known one.
func ReadRecords(
	dir string, clock volatile.Clock, known map[string]Record,
) (records []Record, unreadable []string, _ error) {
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
		// A file that is not whole may still be being written.
		isPassing := errors.Is(err, fs.ErrNotExist) || errors.Is(err, errNotWhole) && time.Since(r.Written) < 10*time.Second
		if err != nil && !isPassing && !errors.Is(err, files.ErrUntrusted) && !info.IsDir() {
			unreadable = append(unreadable, files.Describe(err))
		}
		if r.Sandbox != "" && !sandboxes[r.Sandbox] {
			sandboxes[r.Sandbox] = true
			records = append(records, r)
		}
	}
	return records, unreadable, nil
}

var errNotWhole = errors.New("it is not a whole record")

// readRecord returns a zero record for a file that is of no pod's network.
func readRecord(path string) (Record, error) {
	data, err := files.ReadTrusted(path, maxRecordSize) // an ordinary user may make files in that folder
	if err != nil {
		return Record{}, err
	}
	var file recordFile
	if json.Unmarshal(data, &file) != nil {
		return Record{}, &fs.PathError{Op: "parse", Path: path, Err: errNotWhole}
	}
	fitsACommandLine := utils.ValidateContainerID(file.ContainerID) == nil
	if file.IfName == "lo" || !fitsACommandLine {
		return Record{}, nil
	}
	r := Record{Path: path, Sandbox: file.ContainerID, Network: file.NetworkName, NetNS: hns.PlainID(file.NetNS)}
	for _, arg := range file.CNIArgs {
		switch arg[0] {
		case "K8S_POD_NAMESPACE":
			r.Namespace = arg[1]
		case "K8S_POD_NAME":
			r.Name = arg[1]
		}
	}
	r.ClusterDNS = file.CapabilityArgs.DNS.clusterServer(r.Namespace)
	address := file.Result.IP4.IP
	if len(file.Result.IPs) > 0 {
		address = file.Result.IPs[0].Address
	}
	prefix, _ := netip.ParsePrefix(address) // a result need not have one
	r.Address = prefix.Addr()
	for _, link := range file.Result.Interfaces {
		if link.Sandbox == "" && link.Name != "" {
			r.HostLinks = append(r.HostLinks, link.Name)
		}
	}
	return r, nil
}

// Exists reports whether the runtime still has the record.
func (r Record) Exists() bool {
	_, err := os.Stat(r.Path)
	return err == nil
}

package saved

import (
	"archive/zip"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/netconf"
	"github.com/hnsgate/hnsgate/internal/netconf/jsonobj"
	"github.com/hnsgate/hnsgate/internal/ops/doctor"
	"github.com/hnsgate/hnsgate/internal/ops/doctor/survey"
	"github.com/hnsgate/hnsgate/internal/sys/text"
)

// Machine is what is asked beyond a survey.
type Machine interface {
	Raw(ctx context.Context, path string) ([]byte, error)
	System() string
}

type entry struct {
	name    string
	content []byte
}

func jsonEntry[T any](name string, value T) entry {
	content, _ := json.MarshalIndent(value, "", "  ") // all are plain values
	return entry{name, append(content, '\n')}
}

// Pack returns the file for a node that has just been surveyed. The node goes in as it is, so that it
// gets the same findings anywhere: its texts were redacted as they were read.
func Pack(ctx context.Context, m Machine, n Node) ([]byte, error) {
	var log []byte
	for _, e := range n.Log.Events {
		log = append(log, e.Line()...)
	}
	const week = 7 * 24 * time.Hour
	report := doctor.Judge(n.Node, doctor.Options{Members: n.Members, Since: week})
	entries := []entry{
		jsonEntry(aboutEntry, about{format, n.Program, n.Version, m.System()}),
		{"report.txt", []byte(report.Text(false))},
		jsonEntry(nodeEntry, n.Node),
		{logEntry, log},
	}
	if n.Members != nil {
		members, _ := json.Marshal(n.Members) // without indentation, as there can be 50,000
		entries = append(entries, entry{clusterEntry, members})
	}

	if env := n.Gate.Env; env.IPv4.Subnet.IsValid() || env.IPv6.Subnet.IsValid() {
		entries = append(entries, entry{"subnet.env", []byte(env.String())}) // as it was parsed, and no more
	}
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	for _, e := range slices.Concat(entries, configEntries(ctx, n.Node), hnsEntries(ctx, m, n.Node)) {
		w, err := archive.CreateHeader(&zip.FileHeader{Name: e.name, Method: zip.Deflate, Modified: n.Now})
		if err == nil {
			_, err = w.Write(e.content)
		}
		if err != nil {
			return nil, err
		}
	}
	if err := archive.Close(); err != nil {
		return nil, err
	}
	if _, err := Read(bytes.NewReader(file.Bytes()), int64(file.Len())); err != nil {
		return nil, fmt.Errorf("doctor --from could not read it: %w", err)
	}
	return file.Bytes(), nil
}

// configEntries leaves out a config that cannot be parsed. node.json says what is wrong with it.
func configEntries(ctx context.Context, n survey.Node) (entries []entry) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	for _, c := range n.Installation.Configs {
		if f, err := answer.Bounded(ctx, func() (netconf.File, error) { return netconf.LoadFile(c.Path) }); err == nil {
			entries = append(entries, jsonEntry("configs/"+filepath.Base(c.Path), blanked("", f.Top.Bytes())))
		}
	}
	return entries
}

// readTimeout is for all that is read beyond the survey, of HNS and again of files.
const readTimeout = 20 * time.Second

// hnsEntries has v1's answers as they came. The fields that hcsshim drops are what we want to learn from a real node.
func hnsEntries(ctx context.Context, m Machine, n survey.Node) (entries []entry) {
	if !n.Gate.HasHNS || n.Gate.Network.Networks.Fault.Has(answer.Silence) {
		return nil
	}
	type call struct {
		Call   string
		TookMs float64
		Answer string        `json:",omitzero"` // its entry
		Fault  *answer.Fault `json:",omitzero"`
	}
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	var calls []call
	for _, path := range []string{"/globals/version", "/networks/", "/endpoints/", "/policylists/"} {
		began := time.Now()
		text, err := m.Raw(ctx, path)
		c := call{Call: "GET " + path, TookMs: time.Since(began).Seconds() * 1000, Fault: answer.FaultOf(err)}
		if len(text) > 0 {
			c.Answer = strings.Split(path, "/")[1] + ".json"
			entries = append(entries, entry{"hns/" + c.Answer, text})
		}
		calls = append(calls, c)
	}
	return append(entries, jsonEntry("hns/calls.json", calls))
}

var kept = keptPaths()

// keptPaths are those of a plugin entry whose values stay, in lower case. A list adds nothing to a path.
func keptPaths() []string {
	paths := strings.Fields(`name type cniversion cniversions apiversion mode subnetfile datadir mtu
		nodename_file nodename_file_optional vxlan_vni windows_use_single_network
		capabilities.dns capabilities.portmappings dns.nameservers dns.search
		ipam.type ipam.datadir ipam.subnet ipam.rangestart ipam.rangeend ipam.gateway ipam.routes.dst ipam.routes.gw
		ipam.ranges.subnet ipam.ranges.rangestart ipam.ranges.rangeend ipam.ranges.gateway
		policies.name policies.value.type policies.value.pa
		policies.value.exceptionlist policies.value.destinationprefix policies.value.needencap
		policies.value.settings.exceptions policies.value.settings.destinations policies.value.settings.needencap
		policies.value.settings.destinationprefix policies.value.settings.provideraddress
		hnsgate/chain.after hnsgate/chain.enforcingtimeout`)
	for _, key := range netconf.Keys() {
		paths = append(paths, "readiness."+strings.ToLower(key))
	}
	return paths
}

// pathBelow treats the entries of a list, and flannel's delegate, like the top of a file.
func pathBelow(path, key string) string {
	key = strings.ReplaceAll(strings.ToLower(key), ".", "?")
	switch {
	case path != "":
		return path + "." + key
	case key == "plugins", key == "delegate":
		return ""
	case key == "additionalargs":
		return "policies"
	}
	return key
}

// blanked returns the part of a config at path, with every key and only the values that are known to be no secret.
func blanked(path string, value json.RawMessage) json.RawMessage {
	isBelowPath := func(other string) bool { return strings.HasPrefix(other, path+".") }
	leadsToKept := path == "" || slices.ContainsFunc(kept, isBelowPath)
	isKept := slices.Contains(kept, path)
	var items []json.RawMessage
	object, notObject := jsonobj.Parse(value)
	switch {
	case notObject == nil && leadsToKept:
		for i, m := range object {
			object[i].Value = blanked(pathBelow(path, m.Key), m.Value)
		}
		return object.Bytes()
	case (isKept || leadsToKept) && json.Unmarshal(value, &items) == nil:
		for i := range items {
			items[i] = blanked(path, items[i])
		}
		list, _ := json.Marshal(items) // they are valid
		return list
	case isKept && notObject != nil:
		var s string
		if json.Unmarshal(value, &s) == nil {
			value, _ = json.Marshal(text.Redact(s))
		}
		return value
	}
	return json.RawMessage(`"` + text.Blank + `"`)
}

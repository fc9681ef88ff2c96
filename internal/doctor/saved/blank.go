package saved

import (
	"encoding/json"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/doctor"
	"github.com/hnsgate/hnsgate/internal/doctor/survey"
	"github.com/hnsgate/hnsgate/internal/eventlog"
	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/internal/netconf"
	"github.com/hnsgate/hnsgate/internal/netconf/jsonobj"
	"github.com/hnsgate/hnsgate/internal/profile"
)

// Everything here goes by what may stay. No list of what must go would be whole.

const blank = "[blank]"

// The keys of a config whose values stay, and those that hold more such keys.
const (
	keptKeys = " name type cniversion cniversions apiversion mode subnetfile nodename_file nodename_file_optional " +
		"datadir subnet rangestart rangeend gateway dst gw vxlan_vni windows_use_single_network mtu " +
		"exceptionlist exceptions destinationprefix destinations needencap provideraddress pa nameservers search " +
		"plugin source timeout ontimeout network networktype interface nodeip files skip gateonly logfile " +
		"dns portmappings after sum "
	holdingKeys = " plugins delegate ipam ranges routes readiness capabilities policies additionalargs value settings " +
		"dns " + netconf.ChainKey + " "
)

func isAmong(words, word string) bool {
	return !strings.Contains(word, " ") && strings.Contains(words, " "+strings.ToLower(word)+" ")
}

// blankConfig returns a config, or a part of one, with every key and only the values that judging needs.
func blankConfig(value json.RawMessage) json.RawMessage { return blankValue("plugins", value, 0) }

func blankValue(key string, value json.RawMessage, depth int) json.RawMessage {
	const maxDepth = 12
	var items []json.RawMessage
	object, notObject := jsonobj.Parse(value)
	switch {
	case depth > maxDepth:
	case notObject == nil && isAmong(holdingKeys, key):
		for i, m := range object {
			object[i].Value = blankValue(m.Key, m.Value, depth+1)
		}
		return object.Bytes()
	case notObject == nil:
	case json.Unmarshal(value, &items) == nil:
		for i := range items {
			items[i] = blankValue(key, items[i], depth+1)
		}
		list, _ := json.Marshal(items) // they are valid
		return list
	case isAmong(keptKeys, key):
		return value
	}
	return json.RawMessage(`"` + blank + `"`)
}

func blankEnv(env string) string {
	const keys = " flannel_network flannel_subnet flannel_ipv6_network flannel_ipv6_subnet flannel_mtu flannel_ipmasq "
	lines := strings.Split(env, "\n")
	for i, line := range lines {
		if key, _, _ := strings.Cut(line, "="); line != "" && !isAmong(keys, key) {
			lines[i] = blank
		}
	}
	return strings.Join(lines, "\n")
}

// plainWords are those of the errors that the real plugins, the runtime and Go's network code are known to give.
const plainWords = " " +
	"a access add adding addition address addresses allocate already an and annotation any api args as assign attach " +
	"available be been block busy call can cannot certificate cidr cluster clusterinformation cni code configuration " +
	"connect connectex connection context could create creating crictl deadline del delegate delete denied dial " +
	"directory do does due element endpoint env error exceeded executing exist exists exited expired failed file find " +
	"flannel for forbidden found from get getting handshake has hcn hcncreateendpoint hns hnsendpoint host " +
	"hostcomputeendpoint http https i in invalid io ip ipam is it its label left limit load loadflannelsubnetenv make " +
	"mib missing namespace needs net network new no node not nothing o of on open or out over path per plugin pod " +
	"pool printed processing range real refused repair repaired request rpc run running said sandbox server set " +
	"specified stop subnet such system tcp the time timed timeout tls to token unable unauthorized unknown " +
	"unreachable was while win32 with x509 "

// blankMessage is for what another program has said, which can quote a config. Only plain words,
// small numbers and addresses stay.
func blankMessage(message string) string {
	isSeparator := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	isOdd := func(part string) bool {
		_, notNumber := strconv.ParseUint(part, 10, 10)
		_, notCode := strconv.ParseUint(strings.TrimPrefix(part, "0x803b"), 16, 16)
		return !isAmong(plainWords, part) && notNumber != nil && (notCode != nil || !strings.HasPrefix(part, "0x803b"))
	}
	var words []string
	for _, word := range strings.Fields(message) {
		_, notAddress := netip.ParseAddrPort(strings.TrimRight(word, ":,;"))
		isPlain := len(word) <= 64 && !slices.ContainsFunc(strings.FieldsFunc(word, isSeparator), isOdd)
		if notAddress != nil && !isPlain {
			word = blank
		}
		if word != blank || len(words) == 0 || words[len(words)-1] != blank {
			words = append(words, word)
		}
	}
	kept := strings.Join(words, " ")
	for _, known := range profile.KnownErrors { // the remedy goes by these
		if strings.Contains(message, known.Phrase) && !strings.Contains(kept, known.Phrase) {
			kept += " (" + known.Phrase + ")"
		}
	}
	return kept
}

// blankQuoted is for hnsgate's own word on a file, which quotes what is wrong in it.
func blankQuoted(message string) string {
	// An apostrophe opens a quotation only after a space.
	opened := strings.ReplaceAll(message, " '", ` "`)
	first, last := strings.IndexAny(opened, `"{[`), strings.LastIndexAny(message, "\"'}]")
	switch {
	case first < 0:
		return message
	case last <= first: // the quotation was cut short
		return message[:first] + blank
	}
	return message[:first] + blank + message[last+1:]
}

// blankSettings is for a step of the installer's, which names the readiness block with whatever was put in it.
func blankSettings(step string) string {
	first, last := strings.Index(step, "{"), strings.LastIndex(step, "}")
	if first < 0 || last < first || !json.Valid([]byte(step[first:last+1])) {
		return blankQuoted(step)
	}
	return step[:first] + string(blankConfig([]byte(step[first:last+1]))) + blankQuoted(step[last+1:])
}

func blankFault(f *answer.Fault) *answer.Fault {
	if f == nil {
		return nil
	}
	return &answer.Fault{Kind: f.Kind, Text: blankQuoted(f.Text)}
}

// withoutSecrets blanks the texts of a node that can quote a file or a program. It has no config or record whole.
func withoutSecrets(n survey.Node) survey.Node {
	in := &n.Installation
	for _, f := range []**answer.Fault{&n.Runtime.Fault, &in.Entry.Fault, &n.Gate.Source.Fault, &n.Gate.SubnetFile.Fault} {
		*f = blankFault(*f)
	}
	in.Entry.Refusal, in.Entry.NextStep = blankQuoted(in.Entry.Refusal), blankSettings(in.Entry.NextStep)
	in.Configs = slices.Clone(in.Configs)
	for i, c := range in.Configs {
		in.Configs[i].Fault = blankFault(c.Fault)
	}
	n.Repairs.Unverified, n.Log.Events = slices.Clone(n.Repairs.Unverified), slices.Clone(n.Log.Events)
	for i, r := range n.Repairs.Unverified {
		n.Repairs.Unverified[i].Failure = blankMessage(r.Failure)
	}
	for i, e := range n.Log.Events {
		n.Log.Events[i].Seen = blankLine(e)
	}
	return n
}

func blankLine(e eventlog.Event) string {
	isOfAFile := e.Group == "installation" || e.Check == gate.Source || e.Check == gate.SubnetFile
	switch {
	case e.Check == doctor.PluginErrors, e.Check == doctor.Repair:
		return e.Status + " " + string(e.Check)
	case e.Msg == eventlog.Failed && e.Check == "", e.Msg == eventlog.Warning:
		return blankMessage(e.Seen)
	case e.Msg == eventlog.Noted && e.Check == "" && e.Pod != "": // repair's, which can quote crictl
		return e.Pod + ": " + blankMessage(e.Seen)
	case e.Msg == eventlog.Mended:
		return blankSettings(e.Seen)
	case e.Msg == eventlog.Noted && e.Check != "" && !isOfAFile:
		return e.Seen
	}
	return blankQuoted(e.Seen)
}

package cniplugin

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/containernetworking/cni/pkg/types"

	"github.com/hnsgate/hnsgate/internal/netconf"
	"github.com/hnsgate/hnsgate/internal/netconf/jsonobj"
	"github.com/hnsgate/hnsgate/internal/sys/process"
	"github.com/hnsgate/hnsgate/internal/sys/text"
)

// ownMessage is what a plugin that failed has said, for the log. It may quote its config.
func ownMessage(out process.Output, config jsonobj.Object) string {
	message := cmp.Or(string(bytes.TrimSpace(out.Stdout)), string(out.Stderr), "it said nothing")
	if failure := new(types.Error); json.Unmarshal(out.Stdout, failure) == nil && failure.Msg != "" {
		message = failure.Error()
	}
	secrets := secretsIn("", config.Without("readiness", "runtimeConfig", "prevResult").Bytes())
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) }) // one may be a part of another
	const scanned, logged = 64 << 10, 700
	message = text.Start(message, scanned)
	for _, secret := range secrets[:min(len(secrets), 100)] {
		message = strings.ReplaceAll(message, secret, text.Blank)
	}
	return text.OneLine(text.Redact(message), logged)
}

// secretsIn returns the strings under a key that says so, and the long single words under a key that does
// not say what they are. A value such as the log level is left alone: the message may need that word.
func secretsIn(key string, value json.RawMessage) (secrets []string) {
	var items []json.RawMessage
	var s string
	if object, err := jsonobj.Parse(value); err == nil && jsonobj.Depth(value) <= netconf.MaxDepth {
		for _, m := range object {
			secrets = append(secrets, secretsIn(m.Key, m.Value)...)
		}
	} else if json.Unmarshal(value, &items) == nil && jsonobj.Depth(value) <= netconf.MaxDepth {
		for _, item := range items {
			secrets = append(secrets, secretsIn(key, item)...)
		}
	} else if json.Unmarshal(value, &s) == nil {
		isOpaque := len(s) >= 8 && !strings.ContainsAny(s, ` ./\:`) && !text.EndsInOneOf(key, "name", "type", "mode", "level")
		if isOpaque || len(s) >= 4 && text.IsSecretName(key) {
			return []string{s}
		}
	}
	return secrets
}

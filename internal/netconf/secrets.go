package netconf

import (
	"encoding/json"
	"strings"

	"github.com/hnsgate/hnsgate/internal/netconf/jsonobj"
	"github.com/hnsgate/hnsgate/internal/sys/text"
)

const (
	// A shorter value would match, and blank out, ordinary words of a message.
	minSecretLength = 4
	// A value under a key that says nothing must be this long to be taken for a token.
	minTokenLength = 8
)

// SecretsIn returns the strings in a config's value that may be secret. key is the one that the value is under.
func SecretsIn(key string, value json.RawMessage) []string {
	isWrittenByProgram := key == "runtimeConfig" || key == "prevResult" || key == ChainKey
	if isWrittenByProgram || jsonobj.Depth(value) > maxListDepth {
		return nil
	}

	var secrets []string
	if object, err := jsonobj.Parse(value); err == nil {
		if strings.EqualFold(key, "readiness") {
			object = object.Without(Keys()...)
		}
		for _, m := range object {
			secrets = append(secrets, SecretsIn(m.Key, m.Value)...)
		}
		return secrets
	}

	var items []json.RawMessage
	if err := json.Unmarshal(value, &items); err == nil {
		for _, item := range items {
			secrets = append(secrets, SecretsIn(key, item)...)
		}
		return secrets
	}

	var s string
	if err := json.Unmarshal(value, &s); err == nil && mayBeSecret(key, s) {
		return []string{s}
	}
	return nil
}

// mayBeSecret reports whether the key names a secret, or the value is a long single word that the key does not explain.
func mayBeSecret(key, value string) bool {
	if len(value) >= minSecretLength && text.IsSecretName(key) {
		return true
	}
	// A message may need a word such as the log level.
	if text.EndsInOneOf(key, "name", "type", "mode", "level") {
		return false
	}
	return len(value) >= minTokenLength && !strings.ContainsAny(value, ` ./\:`)
}

// Package jsonobj edits a JSON object without disturbing the rest of it. Members
// keep their order, spelling and exact values, which a map[string]any would not
// do for large integers. Keys match as in encoding/json: letter case does not
// count, and the last of a repeated key wins.
package jsonobj

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// Object is a JSON object. Its methods never change their receiver.
type Object []Member

// Member is one key and its value.
type Member struct {
	Key   string
	Value json.RawMessage
}

// Get returns the value of key, or nil if it is absent or null.
func (o Object) Get(key string) json.RawMessage {
	for _, m := range slices.Backward(o) {
		if strings.EqualFold(m.Key, key) && string(m.Value) != "null" {
			return m.Value
		}
	}
	return nil
}

// Text returns the value of key if it is a string, and otherwise "".
func (o Object) Text(key string) string {
	var s string
	if err := json.Unmarshal(o.Get(key), &s); err != nil {
		return ""
	}
	return s
}

// Object returns the value of key if it is an object, and otherwise nil.
func (o Object) Object(key string) Object {
	obj, err := Parse(o.Get(key))
	if err != nil {
		return nil
	}
	return obj
}

// Objects returns the objects in the list that is the value of key. It leaves out any other item.
func (o Object) Objects(key string) []Object {
	var items []json.RawMessage
	if err := json.Unmarshal(o.Get(key), &items); err != nil {
		return nil
	}
	var list []Object
	for _, item := range items {
		if obj, err := Parse(item); err == nil {
			list = append(list, obj)
		}
	}
	return list
}

// With returns o with key set to value. A key that o already has keeps its place and its spelling.
func (o Object) With(key string, value json.RawMessage) Object {
	out := slices.Clone(o)
	found := false
	for i := range out {
		if strings.EqualFold(out[i].Key, key) {
			out[i].Value = value
			found = true
		}
	}
	if !found {
		out = append(out, Member{Key: key, Value: value})
	}
	return out
}

// WithText is With for a string.
func (o Object) WithText(key, value string) Object { return o.With(key, quote(value)) }

// WithTexts is With for a list of strings.
func (o Object) WithTexts(key string, values []string) Object {
	list, _ := json.Marshal(values) // Strings always encode.
	return o.With(key, list)
}

// Without returns o without the keys.
func (o Object) Without(keys ...string) Object {
	return slices.DeleteFunc(slices.Clone(o), func(m Member) bool {
		return slices.ContainsFunc(keys, func(key string) bool { return strings.EqualFold(m.Key, key) })
	})
}

// Bytes returns o as JSON.
func (o Object) Bytes() json.RawMessage {
	members := make([][]byte, len(o))
	for i, m := range o {
		members[i] = slices.Concat(quote(m.Key), []byte(":"), m.Value)
	}
	return fmt.Appendf(nil, "{%s}", bytes.Join(members, []byte(",")))
}

func quote(s string) json.RawMessage {
	var b bytes.Buffer
	enc := json.NewEncoder(&b)
	enc.SetEscapeHTML(false)
	_ = enc.Encode(s) // A string always encodes.
	return bytes.TrimSpace(b.Bytes())
}

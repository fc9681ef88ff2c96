// Package jsonobj edits a JSON object without disturbing the rest of it. Members
// keep their order, spelling and exact values, which a map[string]any would not
// do for large integers. Keys match as in encoding/json: in any case, last wins.
package jsonobj

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/runenames"
)

// Object is a JSON object. Its methods never change their receiver.
type Object []Member

// Member is one key and its value.
type Member struct {
	Key   string
	Value json.RawMessage
}

// Parse parses data, which must be one JSON object.
func Parse(data []byte) (Object, error) {
	if !json.Valid(data) {
		return nil, syntaxError(data)
	}
	dec := json.NewDecoder(bytes.NewReader(data))
	if open, _ := dec.Token(); open != json.Delim('{') {
		return nil, errors.New("not a JSON object")
	}
	obj := Object{}
	for dec.More() { // the text is valid, so nothing can fail
		token, _ := dec.Token()
		m := Member{Key: fmt.Sprint(token)}
		_ = dec.Decode(&m.Value)
		obj = append(obj, m)
	}
	return obj, nil
}

func syntaxError(data []byte) error {
	if len(bytes.TrimSpace(data)) == 0 {
		return errors.New("it is empty")
	}
	err := json.Unmarshal(data, new(json.RawMessage))
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		at := max(syntax.Offset-1, 0)
		// encoding/json names only its first byte.
		if r, _ := utf8.DecodeRune(data[at:]); r >= utf8.RuneSelf && !strings.Contains(err.Error(), "end of JSON") {
			name := fmt.Sprintf("the %s (%U)", strings.ToLower(runenames.Name(r)), r)
			if r == utf8.RuneError {
				name = "a byte that is not UTF-8"
			}
			err = fmt.Errorf("%s is not valid there: type it again", name)
		}
		return fmt.Errorf("line %d: %w", 1+bytes.Count(data[:at], []byte("\n")), err)
	}
	return err
}

// Depth returns how deeply valid JSON is nested.
func Depth(data []byte) (deepest int) {
	depth, inString := 0, false
	for i := 0; i < len(data); i++ {
		switch c := data[i]; {
		case c == '\\':
			i++
		case c == '"':
			inString = !inString
		case !inString && (c == '{' || c == '['):
			depth++
			deepest = max(deepest, depth)
		case !inString && (c == '}' || c == ']'):
			depth--
		}
	}
	return deepest
}

// Equal reports whether two JSON texts say the same, whatever their layout and order of keys.
func Equal(a, b []byte) bool {
	decode := func(data []byte) (value any) {
		dec := json.NewDecoder(bytes.NewReader(data))
		dec.UseNumber()
		_ = dec.Decode(&value) // what is not JSON counts as null
		return value
	}
	return bytes.Equal(a, b) || reflect.DeepEqual(decode(a), decode(b))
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
func (o Object) Text(key string) (s string) {
	_ = json.Unmarshal(o.Get(key), &s)
	return s
}

// Object returns the value of key if it is an object, and otherwise nil.
func (o Object) Object(key string) Object {
	obj, _ := Parse(o.Get(key))
	return obj
}

// Objects returns the objects in the list that is the value of key.
func (o Object) Objects(key string) (list []Object) {
	var items []json.RawMessage
	_ = json.Unmarshal(o.Get(key), &items)
	for _, item := range items {
		if obj, err := Parse(item); err == nil {
			list = append(list, obj)
		}
	}
	return list
}

// With returns o with key, however it is spelled there, set to value.
func (o Object) With(key string, value json.RawMessage) Object {
	out, found := slices.Clone(o), false
	for i := range out {
		if strings.EqualFold(out[i].Key, key) {
			out[i].Value, found = value, true
		}
	}
	if !found {
		out = append(out, Member{key, value})
	}
	return out
}

// WithText is With for a string.
func (o Object) WithText(key, value string) Object { return o.With(key, quote(value)) }

// WithTexts is With for a list of strings.
func (o Object) WithTexts(key string, values []string) Object {
	list, _ := json.Marshal(values) // strings always encode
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
	_ = enc.Encode(s) // a string always encodes
	return bytes.TrimSpace(b.Bytes())
}

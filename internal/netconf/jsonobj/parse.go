package jsonobj

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/runenames"
)

// Parse parses data, which must be one JSON object.
func Parse(data []byte) (Object, error) {
	if !json.Valid(data) {
		return nil, syntaxError(data)
	}
	// The text is valid, so the decoder cannot fail on it.
	dec := json.NewDecoder(bytes.NewReader(data))
	first, _ := dec.Token()
	if first != json.Delim('{') {
		return nil, errors.New("not a JSON object")
	}
	obj := Object{}
	for dec.More() {
		key, _ := dec.Token()
		m := Member{Key: fmt.Sprint(key)}
		_ = dec.Decode(&m.Value)
		obj = append(obj, m)
	}
	return obj, nil
}

// syntaxError says what is wrong with a text that is not valid JSON, and on which line.
func syntaxError(data []byte) error {
	if len(bytes.TrimSpace(data)) == 0 {
		return errors.New("it is empty")
	}
	err := json.Unmarshal(data, new(json.RawMessage))
	syntax, ok := errors.AsType[*json.SyntaxError](err)
	if !ok {
		return err
	}
	offset := max(syntax.Offset-1, 0)
	line := 1 + bytes.Count(data[:offset], []byte("\n"))

	// Of a character outside ASCII, such as a pasted curly quote, encoding/json names only the first byte.
	r, _ := utf8.DecodeRune(data[offset:])
	isCutOff := strings.Contains(err.Error(), "end of JSON")
	if r >= utf8.RuneSelf && !isCutOff {
		return fmt.Errorf("line %d: %s is not valid there: type it again", line, nameOf(r))
	}
	return fmt.Errorf("line %d: %w", line, err)
}

func nameOf(r rune) string {
	if r == utf8.RuneError {
		return "a byte that is not UTF-8"
	}
	return fmt.Sprintf("the %s (%U)", strings.ToLower(runenames.Name(r)), r)
}

// Depth returns how deeply valid JSON is nested.
func Depth(data []byte) int {
	var depth, deepest int
	inString := false
	for i := 0; i < len(data); i++ {
		switch data[i] {
		case '\\':
			i++ // Skip the escaped character, which may be a quote.
		case '"':
			inString = !inString
		case '{', '[':
			if !inString {
				depth++
				deepest = max(deepest, depth)
			}
		case '}', ']':
			if !inString {
				depth--
			}
		}
	}
	return deepest
}

// Equal reports whether two JSON texts say the same, whatever their layout and order of keys.
func Equal(a, b []byte) bool {
	return bytes.Equal(a, b) || reflect.DeepEqual(decode(a), decode(b))
}

// decode keeps numbers exact. A text that is not JSON counts as null.
func decode(data []byte) any {
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.UseNumber()
	var value any
	if err := dec.Decode(&value); err != nil {
		return nil
	}
	return value
}

package jsonobj

import (
	"strings"
	"testing"
)

func TestEditsLeaveTheRestAlone(t *testing.T) {
	o, err := Parse([]byte(`{"Z<": 18446744073709551617, "TYPE": "a", "f": 1.10, "type": "b", "Gone": {}, "n": null}`))
	if err != nil {
		t.Fatal(err)
	}
	const want = `{"Z<":18446744073709551617,"TYPE":"c","f":1.10,"type":"c","n":null,"new":"\"d"}`
	if got := o.WithText("type", "c").Without("gone").WithText("new", `"d`).Bytes(); string(got) != want {
		t.Errorf("got %s", got)
	}
	if got := o.Text("Type"); got != "b" {
		t.Errorf("the original's type is %q, want b", got)
	}
	if o.Object("gone") == nil {
		t.Error("the original has lost a key")
	}
	if got := o.Get("n"); got != nil {
		t.Errorf("a null reads as %s, want nil", got)
	}
	if got := o.Text("f"); got != "" {
		t.Errorf("a number reads as the text %q", got)
	}
}

func TestParseErrors(t *testing.T) {
	for _, tc := range []struct{ name, data, want string }{
		{"blank", " ", "empty"},
		{"an array", "[]", "not a JSON object"},
		{"a trailing comma", "{\n\"a\": 1,\n}", "line 3"},
		{"two objects", "{} {}", "line 1"},
		{"cut off", "{\n\"a", "line 2"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			if _, err := Parse([]byte(tc.data)); err == nil || !strings.Contains(err.Error(), tc.want) {
				t.Errorf("%q: got %v, want %q", tc.data, err, tc.want)
			}
		})
	}
}

func TestAPastedCharacterIsNamed(t *testing.T) {
	for _, tc := range []struct{ name, text, want string }{
		{"a no-break space", "{\n\u00a0\"a\": 1}", "line 2: the no-break space (U+00A0)"},
		{"curly quotes", "{\u201ca\u201d: 1}", "line 1: the left double quotation mark (U+201C)"},
		{"a zero-width space", "{\"a\":\u200b1}", "the zero width space (U+200B)"},
		{"an en dash", "{\"a\": \u20131}", "the en dash (U+2013)"},
		{"Latin-1", "{\"a\":\xa01}", "a byte that is not UTF-8"},
		{"a valid letter in a file that is cut off", "{\"a\": \"\u00e9", "unexpected end"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			if _, err := Parse([]byte(tc.text)); err == nil || !strings.Contains(err.Error(), tc.want) {
				t.Errorf("%q: got %v", tc.text, err)
			}
		})
	}
}

func TestDepthIgnoresStrings(t *testing.T) {
	if got := Depth([]byte(`{"a": "[[\"[[", "b": [{}, {}]}`)); got != 3 {
		t.Errorf("got %d", got)
	}
}

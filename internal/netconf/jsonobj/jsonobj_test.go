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
	if o.Text("Type") != "b" || o.Object("gone") == nil || o.Get("n") != nil || o.Text("f") != "" {
		t.Errorf("the original reads as %s", o.Bytes())
	}
}

func TestParseErrors(t *testing.T) {
	for data, want := range map[string]string{" ": "empty", "[]": "not a JSON object", "{\n\"a\": 1,\n}": "line 3", "{} {}": "line 1", "{\n\"a": "line 2"} {
		if _, err := Parse([]byte(data)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", data, err, want)
		}
	}
}

func TestAPastedCharacterIsNamed(t *testing.T) {
	for text, want := range map[string]string{
		"{\n\u00a0\"a\": 1}": "line 2: a no-break space (U+00A0)",
		"{\u201ca\u201d: 1}": "line 1: a curly quotation mark (U+201C)",
		"{\"a\":\u200b1}":    "an invisible character (U+200B)",
		"{\"a\": \u20131}":   "a typographic dash (U+2013)",
		"{\"a\":\xa01}":      "a byte that is not UTF-8",
		"{\"a\": \"\u00e9":   "unexpected end",
	} {
		if _, err := Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func TestDepthIgnoresStrings(t *testing.T) {
	if got := Depth([]byte(`{"a": "[[\"[[", "b": [{}, {}]}`)); got != 3 {
		t.Errorf("got %d", got)
	}
}

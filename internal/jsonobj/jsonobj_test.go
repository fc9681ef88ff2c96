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

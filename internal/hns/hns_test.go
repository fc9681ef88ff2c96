package hns

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
)

type notes map[string]string

func (n notes) VolatileText(name string) string { return n[name] }

func (n notes) SetVolatileText(name, value string) error {
	n[name] = value
	return nil
}

func TestANotedEndpointServesOnlyOnItsOwnNetwork(t *testing.T) {
	const old, current = `{"ID": "1", "Name": "n_ep", "VirtualNetwork": "OLD"}`, `{"ID": "2", "Name": "n_ep", "VirtualNetwork": "NEW"}`
	answers := map[string]string{"/endpoints/": "[" + old + "," + current + "]", "/endpoints/1": old, "/endpoints/2": current}
	var asked []string
	c := Client{Notes: notes{}, Service: func(_ context.Context, call Call) ([]byte, error) {
		if call.Op != Get {
			return []byte("[]"), nil
		}
		asked = append(asked, call.Arg)
		return []byte(`{"Success": true, "Output": ` + answers[call.Arg] + `}`), nil
	}}
	for _, network := range []string{"old", "old", "new", "new"} {
		found, err := c.EndpointsOn(t.Context(), network, "n_ep")
		if err != nil || !slices.ContainsFunc(found, func(e Endpoint) bool { return e.NetworkID == network }) {
			t.Errorf("on %s: got %+v, %v", network, found, err)
		}
	}
	if got := strings.Join(asked, " "); got != "/endpoints/ /endpoints/1 /endpoints/ /endpoints/2" {
		t.Errorf("v1 was asked for %s", got)
	}
}

func TestOnlyAKnownCodeMeansThatAnEndpointIsAbsent(t *testing.T) {
	for text, isAbsent := range map[string]bool{
		`{"Success": false, "ErrorCode": 2147943568}`:   true,
		`{"Success": false, "ErrorCode": -2143617022}`:  true,
		`{"Success": false, "Error": "Nicht gefunden"}`: false,
		`{"Success": true, "Output": {}}`:               false,
		`[1`:                                            false,
	} {
		c := Client{Service: func(context.Context, Call) ([]byte, error) { return []byte(text), nil }}
		if _, err := c.Endpoint(t.Context(), "1"); err == nil || errors.Is(err, ErrNotFound) != isAbsent {
			t.Errorf("%s: got %v", text, err)
		}
	}
}

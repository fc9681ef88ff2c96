package hns

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

type memoryCache map[string]string

func (c memoryCache) VolatileText(name string) string { return c[name] }

func (c memoryCache) SetVolatileText(name, value string) error {
	c[name] = value
	return nil
}

// fakeAPI shows its endpoints only through v1.
type fakeAPI struct {
	API
	endpoints []Endpoint
	askedV1   []string
}

func (a *fakeAPI) EndpointsNamed(context.Context, string) ([]Endpoint, error) { return nil, nil }

func (a *fakeAPI) ListEndpoints(context.Context) ([]Endpoint, error) {
	a.askedV1 = append(a.askedV1, "list")
	return slices.Clone(a.endpoints), nil
}

func (a *fakeAPI) Endpoint(_ context.Context, id string) (Endpoint, error) {
	a.askedV1 = append(a.askedV1, id)
	return a.endpoints[slices.IndexFunc(a.endpoints, func(e Endpoint) bool { return e.ID == id })], nil
}

func TestACachedEndpointCountsOnlyOnItsOwnNetwork(t *testing.T) {
	api := &fakeAPI{endpoints: []Endpoint{{ID: "1", Name: "n_ep", NetworkID: "old"}, {ID: "2", Name: "n_ep", NetworkID: "new"}}}
	c := Client{API: api, Cache: memoryCache{}}
	for _, network := range []string{"old", "old", "new", "new"} {
		found, err := c.EndpointsOn(t.Context(), network, "n_ep")
		if err != nil || !slices.ContainsFunc(found, func(e Endpoint) bool { return e.NetworkID == network }) {
			t.Errorf("on %s: got %+v, %v", network, found, err)
		}
	}
	if got := strings.Join(api.askedV1, " "); got != "list 1 list 2" {
		t.Errorf("v1 was asked for %s", got)
	}
}

func TestAnAbsentEndpointIsNotListedForAtEachPoll(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		api := new(fakeAPI)
		c := Client{API: api, Cache: memoryCache{}}
		for range 100 {
			_, _ = c.EndpointsOn(t.Context(), "", "n_ep")
			time.Sleep(50 * time.Millisecond)
		}
		if len(api.askedV1) != 3 {
			t.Errorf("%d lists in 5 s, want 3", len(api.askedV1))
		}
	})
}

func TestErrorCodes(t *testing.T) {
	for _, tc := range []struct {
		name  string
		codes []uint32
		want  error
	}{
		{"HNS is down", []uint32{0x6b5, 0x6be, 0x6bf, 0x6d9, 0x424, 0x426, 0x803b0020}, ErrDown},
		{"not found", []uint32{0x490, 0x803b0001, 0x803b0002}, ErrNotFound},
		{"access denied", []uint32{0x5}, ErrAccessDenied},
		{"no known cause", []uint32{0x1f}, nil},
	} {
		t.Run(tc.name, func(t *testing.T) {
			for _, code := range tc.codes {
				if got := errors.Unwrap(errorOf(code)); !errors.Is(got, tc.want) {
					t.Errorf("%#x: got %v", code, got)
				}
			}
		})
	}
}

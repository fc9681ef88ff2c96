package hns

import (
	"context"
	"errors"
	"net/netip"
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
	networksV1, networksV2 []Network
	errV1, errV2           error
	endpoints              []Endpoint
	askedV1                []string
}

func (a *fakeAPI) NetworksV1(context.Context) ([]Network, error) { return a.networksV1, a.errV1 }

func (a *fakeAPI) NetworksV2(context.Context, string) ([]Network, error) {
	return a.networksV2, a.errV2
}

func (a *fakeAPI) EndpointsV2(context.Context, string) ([]Endpoint, error) { return nil, nil }

func (a *fakeAPI) EndpointsV1(context.Context) ([]Endpoint, error) {
	a.askedV1 = append(a.askedV1, "list")
	return slices.Clone(a.endpoints), nil
}

func (a *fakeAPI) EndpointV1(_ context.Context, id string) (Endpoint, error) {
	a.askedV1 = append(a.askedV1, id)
	return a.endpoints[slices.IndexFunc(a.endpoints, func(e Endpoint) bool { return e.ID == id })], nil
}

func TestWhichAPIDecidesAboutANetwork(t *testing.T) {
	unbound := Network{ID: "1", Name: "n", Subnets: []netip.Prefix{netip.MustParsePrefix("10.42.2.0/24")}}
	bound := unbound
	bound.ManagementIP = netip.MustParseAddr("192.0.2.10")
	for _, tc := range []struct {
		name      string
		api       fakeAPI
		wantBound bool
		wantErr   error
	}{
		{"v1 shows it complete", fakeAPI{networksV1: []Network{bound}, errV2: context.DeadlineExceeded}, true, nil},
		{"only v2 shows it", fakeAPI{networksV2: []Network{bound}}, true, nil},
		{"only v2 shows its management IP", fakeAPI{networksV1: []Network{unbound}, networksV2: []Network{bound}}, true, nil},
		{"v1 fails", fakeAPI{errV1: ErrDown, networksV2: []Network{bound}}, true, nil},
		{"v2 fails", fakeAPI{networksV1: []Network{unbound}, errV2: ErrDown}, false, nil},
		{"v1 fails, and v2 lacks it", fakeAPI{errV1: ErrDown}, false, ErrUnconfirmed},
		{"v2 fails, and v1 lacks it", fakeAPI{errV2: ErrDown}, false, ErrUnconfirmed},
		{"both fail", fakeAPI{errV1: ErrDown, errV2: ErrDown}, false, ErrDown},
		{"v1 times out", fakeAPI{errV1: context.DeadlineExceeded, networksV2: []Network{bound}}, false, context.DeadlineExceeded},
		{"v2 times out", fakeAPI{networksV1: []Network{unbound}, errV2: context.DeadlineExceeded}, false, context.DeadlineExceeded},
	} {
		t.Run(tc.name, func(t *testing.T) {
			found, err := Client{API: &tc.api}.Networks(t.Context(), "n")
			isBound := len(found) == 1 && found[0].ManagementIP.IsValid()
			if isBound != tc.wantBound || !errors.Is(err, tc.wantErr) {
				t.Errorf("got %v, %v", found, err)
			}
		})
	}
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

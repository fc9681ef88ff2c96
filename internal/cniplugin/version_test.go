package cniplugin

import "testing"

func TestConvertResult(t *testing.T) {
	for _, tc := range []struct{ result, from, to, want string }{
		{`{"cniVersion":"1.0.0","future":1}`, "1.0.0", "1.1.0", `{"cniVersion":"1.1.0","future":1}`},
		{`{"ip4":{"ip":"10.0.0.2/24"}}`, "0.2.0", "1.1.0", `{"cniVersion":"1.1.0","ips":[{"address":"10.0.0.2/24"}]}`},
		{`{"cniVersion":"1.1.0","ips":[{"address":"10.0.0.2/24"}]}`, "1.1.0", "0.4.0", `{"cniVersion":"0.4.0","ips":[{"version":"4","address":"10.0.0.2/24"}],"dns":{}}`},
	} {
		t.Run(tc.from+" to "+tc.to, func(t *testing.T) {
			if got, err := convertResult([]byte(tc.result), tc.from, tc.to); string(got) != tc.want || err != nil {
				t.Errorf("%s: got %s, %v", tc.result, got, err)
			}
		})
	}
	for _, junk := range []string{"OK", "null", `{"cniVersion":"0.4.0","ips":[null]}`, `{"cniVersion":"0.4.0","interfaces":[null]}`} {
		if got, err := convertResult([]byte(junk), "0.4.0", "1.1.0"); err == nil {
			t.Errorf("%s: got %s", junk, got)
		}
	}
}

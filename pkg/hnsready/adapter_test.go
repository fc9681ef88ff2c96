package hnsready

import "testing"

func TestInterfacePatterns(t *testing.T) {
	for _, tc := range []struct {
		pattern, adapter string
		want             bool
	}{
		{"Ethernet", "Ethernet", true},
		{"ethernet", "vEthernet (Ethernet)", true},
		{"Ethernet", "vEthernet (Ethernet) 12", true},
		{"Ethernet", "vEthernet (Ethernet 2)", false},
		{"Ethernet", "Ethernet 2", false},
		{"Ethernet 2", "vEthernet (Ethernet) 2", false},
		{"Ethernet*", "vEthernet (Ethernet 2)", true},
		{"vEthernet (Ethernet)", "vEthernet (Ethernet)", true},
		{"*nat*", "vEthernet (Ethernet)", false},
		{"a*a", "a", false},
		{"以太网", "vEthernet (以太网)", true},
		{"NIC [1] (left)", "vEthernet (NIC [1] (left)) 3", true},
	} {
		t.Run(tc.pattern+" against "+tc.adapter, func(t *testing.T) {
			if got := matches(tc.pattern, tc.adapter); got != tc.want {
				t.Errorf("matches(%q) = %v", tc.pattern, got)
			}
		})
	}
}

package hnsready

import "testing"

func TestInterfacePatterns(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{"Ethernet", "Ethernet"}:                           true,
		{"ethernet", "vEthernet (Ethernet)"}:               true,
		{"Ethernet", "vEthernet (Ethernet) 12"}:            true,
		{"Ethernet", "vEthernet (Ethernet 2)"}:             false,
		{"Ethernet", "Ethernet 2"}:                         false,
		{"Ethernet 2", "vEthernet (Ethernet) 2"}:           false,
		{"Ethernet*", "vEthernet (Ethernet 2)"}:            true,
		{"vEthernet (Ethernet)", "vEthernet (Ethernet)"}:   true,
		{"*nat*", "vEthernet (Ethernet)"}:                  false,
		{"a*a", "a"}:                                       false,
		{"以太网", "vEthernet (以太网)"}:                         true,
		{"NIC [1] (left)", "vEthernet (NIC [1] (left)) 3"}: true,
	} {
		if got := matches(pair[0], pair[1]); got != want {
			t.Errorf("matches(%q) = %v", pair, got)
		}
	}
}

package windows

import (
	"testing"

	"github.com/hnsgate/hnsgate/test/hnssim"
	"github.com/hnsgate/hnsgate/test/node"
)

func TestTheContractSuite(t *testing.T) {
	const exe = `C:\hnsgate-contract.exe`
	s := deploy(t, node.RKE2Flannel) // which fails if it writes to HNS
	s.BringUpIn(node.Cluster{Pods: 2, RemoteEndpoints: 3, Routes: 2})
	getsAddress(t, s.Call("ADD", "web"))
	s.Put("contract", exe)
	exits(t, s.Run(exe), 0, "On Wine, with a simulated HNS", "by name | confirmed |", "state 2 or 3 | confirmed |", "by its ID | confirmed |", "killed | confirmed |", "as unknown | confirmed |",
		"our files | not tried | it needs real permissions", "than the list | not tried", "are gone | not tried | it needs -destructive")
	exits(t, s.Run(exe, "-destructive"), 2, "refused: this node has the pod network flannel.4096")

	s.HNS.IgnoreFilters(func(hnssim.Call) bool { return true })
	s.HNS.SetState("web_", 5)
	exits(t, s.Run(exe, "-test.run=Absent|States"), 1, "gives an error | broken |", "state 2 or 3 | broken | pods by state: map[5:1]")
}

func TestTheContractSuitesDestructivePart(t *testing.T) {
	t.Parallel()
	n := node.Boot(t)
	n.Put("contract", `C:\contract.exe`)
	n.HNS.SetFault(func(hnssim.Call) *hnssim.Answer {
		for _, network := range n.HNS.Networks() {
			n.HNS.SetManagementIP(network.ID, node.IP)
		}
		return nil
	})
	exits(t, n.Run(`C:\contract.exe`, "-destructive"), 0, "can take this node's address away",
		"management IP | confirmed |", "or the like | confirmed |", "gives an error | confirmed |", "are gone | confirmed |", "at the call | not tried")
	if len(n.HNS.Networks())+len(n.HNS.Endpoints()) > 0 {
		t.Errorf("it has left %v", n.HNS.Networks())
	}
}

package hnsready_test

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"time"

	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

func ExampleWait() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	v := hnsready.Wait(ctx, hnsready.Want{
		Network: "flannel.4096",
		Type:    hnsready.Overlay,
		NodeIP:  netip.MustParsePrefix("192.0.2.10/32"),
	})
	switch {
	case v.Ready():
		fmt.Println("start kube-proxy")
	case errors.Is(v.Err, hnsready.ErrDown):
		fmt.Println("start HNS")
	case v.Check == hnsready.CheckNodeIP:
		fmt.Println("delete the network and make it again")
	default:
		fmt.Printf("%v; %s\n", v, v.Remedy)
	}
}

// Without a network, the question is whether an address is back.
func ExampleLook() {
	fmt.Println(hnsready.Look(context.Background(), hnsready.Want{NodeIP: netip.MustParsePrefix("127.0.0.1/32")}))
	fmt.Println(hnsready.Look(context.Background(), hnsready.Want{NodeIP: netip.MustParsePrefix("203.0.113.77/32")}))
	// Output:
	// ready
	// node-ip: the node IP is 203.0.113.77 but no adapter has it
}

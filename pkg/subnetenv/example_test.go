package subnetenv_test

import (
	"errors"
	"fmt"

	"github.com/hnsgate/hnsgate/pkg/subnetenv"
)

func ExampleParse() {
	file := "FLANNEL_NETWORK=10.42.0.0/16\nFLANNEL_SUBNET=10.42.2.1/24\nFLANNEL_MTU=1450\nFLANNEL_IPMASQ=tr"
	_, err := subnetenv.Parse([]byte(file))
	fmt.Println("try again:", errors.Is(err, subnetenv.ErrIncomplete))

	env, err := subnetenv.Parse([]byte(file + "ue\n"))
	fmt.Println(env.IPv4.Subnet.Masked(), env.IPMasq, err)
	// Output:
	// try again: true
	// 10.42.2.0/24 true <nil>
}

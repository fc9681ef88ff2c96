package subnetenv_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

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

func ExampleWait() {
	dir, _ := os.MkdirTemp("", "flannel")
	defer func() { _ = os.RemoveAll(dir) }()
	path := filepath.Join(dir, "subnet.env") // on a node, subnetenv.DefaultPath

	// flanneld writes the file some time later.
	time.AfterFunc(100*time.Millisecond, func() {
		_ = os.WriteFile(path, []byte("FLANNEL_NETWORK=10.42.0.0/16\nFLANNEL_SUBNET=10.42.2.1/24\nFLANNEL_MTU=1450\nFLANNEL_IPMASQ=true\n"), 0o644)
	})
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	env, err := subnetenv.Wait(ctx, path)
	fmt.Println(env.IPv4.Subnet, err)

	cancel()
	_, err = subnetenv.Wait(ctx, filepath.Join(dir, "absent"))
	fmt.Println(errors.Is(err, context.Canceled), errors.Is(err, fs.ErrNotExist))
	// Output:
	// 10.42.2.1/24 <nil>
	// true true
}

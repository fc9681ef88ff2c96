package cli

import (
	"context"
	"fmt"
	"net/netip"
	"time"

	"github.com/hnsgate/hnsgate/internal/check"
	"github.com/hnsgate/hnsgate/internal/netconf"
	"github.com/hnsgate/hnsgate/internal/wait"
)

// A script holds no lock of containerd's, so it can sit out all of flanneld's or Calico's start-up.
const defaultWait = 2 * time.Minute

func (c *command) wait(ctx context.Context) error {
	timeout := defaultWait
	var ip netip.Prefix
	c.flags.Func("timeout", "give up after this `duration`; 0 looks once (default: 2m)", func(v string) (err error) {
		timeout, err = netconf.ParseDuration(v)
		return err
	})
	c.flags.Func("ip", "the `IP` or CIDR that the bound adapter must hold; alone, any adapter", func(v string) (err error) {
		ip, err = netconf.ParseIP(v)
		return err
	})
	network := c.flags.String("network", "", "wait only for the network of this `name`")
	if err := c.parse(); err != nil {
		return err
	}

	progress := showProgress(c.stdout, c.onTerminal)
	defer progress.close()
	condition := wait.Condition{Machine: slowHNS{c.machine, progress}, Profile: c.profile, Given: c.given, Network: *network, IP: ip}
	began := time.Now()
	outcome, err := condition.Await(ctx, timeout, func(verdict check.Result) { progress.show(verdict.String()) })
	if progress.close(); err != nil {
		return err
	}
	for _, r := range outcome.Results {
		if r.Status == check.Warns {
			c.printf("warning: %s\n", r.Seen)
		}
	}
	if outcome.Waited = time.Since(began); !outcome.Ready() {
		msg, details := outcome.Message()
		return fmt.Errorf("%s; %s", msg, details)
	}
	c.printf("ready after %s\n", wait.Round(outcome.Waited))
	return nil
}

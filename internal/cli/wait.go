package cli

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"time"

	"github.com/hnsgate/hnsgate/internal/cnidir"
	"github.com/hnsgate/hnsgate/internal/config"
	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

const (
	// A script holds no lock of containerd's, so it can sit out all of flanneld's or Calico's start-up.
	defaultWait = 2 * time.Minute
	configPoll  = 250 * time.Millisecond
)

func (c *command) wait(ctx context.Context) error {
	timeout := defaultWait
	var ip netip.Prefix
	c.flags.Func("timeout", "give up after this `duration`; 0 looks once (default: 2m)", func(v string) (err error) {
		timeout, err = config.ParseDuration(v)
		return err
	})
	c.flags.Func("ip", "the `IP` or CIDR that the bound adapter must hold; alone, any adapter", func(v string) (err error) {
		ip, err = config.ParseIP(v)
		return err
	})
	network := c.flags.String("network", "", "wait only for the network of this `name`")
	if err := c.parse(); err != nil {
		return err
	}

	began := time.Now()
	progress := showProgress(onTerminal())
	defer progress.close()
	g := gate.Gate{Host: gate.Local(), IgnoreReloads: true}
	g.Host.Host = slowHNS{g.Host.Host, progress}
	switch {
	case *network != "":
		g.Config = c.networkOnly(ctx, *network)
	case ip.IsValid():
		g.Config, g.AddressOnly = c.networkOnly(ctx, ""), true
	default:
		entry, dirs, err := c.awaitConfig(began.Add(timeout), progress)
		if err != nil {
			return err
		}
		g.Config, g.BinDirs = entry.Config, []string{dirs.Bin}
	}
	if ip.IsValid() {
		g.Config.NodeIP = ip
	}
	g.Config.Timeout = max(timeout-time.Since(began), 0)

	outcome := g.Wait(ctx, gate.Hooks{Progress: progress.report})
	progress.close()
	if outcome.Waited = time.Since(began); !outcome.Verdict().Ready() {
		msg, details := outcome.Message()
		return fmt.Errorf("%s; %s", msg, details)
	}
	fmt.Println("ready after", gate.Round(outcome.Waited))
	return nil
}

// networkOnly returns a config for the network checks alone. What the node's
// config says applies only if it is about that very network.
func (c *command) networkOnly(ctx context.Context, network string) config.Config {
	ctx, cancel := context.WithTimeout(ctx, gate.LookLimit)
	defer cancel()
	conf, _ := gate.Follow(ctx, cnidir.Find(c.wrapper, cnidir.Detect(c.given).Conf).Config)
	if network == "" || conf.Needs().HNS.Network != network {
		conf = cnidir.Default(c.wrapper)
		conf.Skip = []hnsready.Check{hnsready.CheckBoot, hnsready.CheckSubnet, hnsready.CheckEndpoint}
	}
	conf.Network = network
	conf.Skip = append(conf.Skip, config.CheckSource, config.CheckFiles, config.CheckSubnetFile, config.CheckNodename, config.CheckPlugin)
	return conf
}

// awaitConfig is for a script that runs before the distribution has written its config.
func (c *command) awaitConfig(deadline time.Time, p *progress) (cnidir.Entry, cnidir.Dirs, error) {
	for {
		dirs := cnidir.Detect(c.given)
		entry := cnidir.Find(c.wrapper, dirs.Conf)
		if entry.Fault != nil {
			return entry, dirs, fmt.Errorf("%s: %w", entry.Path, entry.Fault)
		}
		if entry.Path != "" {
			return entry, dirs, nil
		}
		seen := fmt.Sprintf("%s: there is no usable config for %s in %s", config.CheckSource, c.wrapper.Plugins[0], dirs.Conf)
		if !time.Now().Before(deadline) {
			return entry, dirs, errors.New("not ready: " + seen + "; run doctor, or pass --conf-dir or --network")
		}
		p.show(seen)
		time.Sleep(min(configPoll, time.Until(deadline)))
	}
}

package doctor

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/hnsgate/hnsgate/internal/check"
)

// node looks for what cuts pods off and holds none.
func (d Doctor) node(ctx context.Context, look *check.Look) []check.Result {
	return []check.Result{
		look.Agent(),
		named("duplicate", "one network of that name", duplicates(look)),
		named("host-ip", "the network is bound to the adapter that holds the Node's IP", d.hostIP(ctx, look)),
	}
}

func duplicates(look *check.Look) check.Result {
	var same []string
	for _, n := range look.Networks() {
		if n.Name == look.Needs.Network {
			same = append(same, n.String())
		}
	}
	if len(same) < 2 {
		return check.Result{}
	}
	return check.Fail(check.Mismatch, fmt.Sprintf("%d HNS networks share the name: %s", len(same), strings.Join(same, " and ")),
		"the real plugin takes whichever HNS lists first: delete the one that is left from another set-up")
}

func (d Doctor) hostIP(ctx context.Context, look *check.Look) check.Result {
	adapters, _ := look.Adapters(ctx) // without them nothing is known to be bound
	local := holders(adapters)
	bound := local[look.Network.ManagementIP]
	switch {
	case !d.HostIP.IsValid() || bound == "":
		return check.Result{}
	case local[d.HostIP] == bound:
		return check.Hold(fmt.Sprintf("%s holds %s", bound, d.HostIP))
	}
	return check.Warn(check.Mismatch, fmt.Sprintf("the network is bound to %s (%s), but the Node's IP %s is on %s", bound, look.Network.ManagementIP, d.HostIP, cmp.Or(local[d.HostIP], "no adapter")),
		"unless pods are meant to use an adapter of their own, name the right one to the network agent, delete the network and restart the agent")
}

package confdir

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/internal/netconf"
)

// Flaw is a mistake in a config that does not keep a pod from starting, but from working.
type Flaw struct {
	Seen   string
	Remedy string
}

// Flaws returns the known mistakes in an entry that has these needs.
func Flaws(c netconf.Config, needs gate.Needs) []Flaw {
	// flannel leaves it to its delegate to attach the pod.
	attaching := c.Entry
	plugin := netconf.PluginName(c.Plugin)
	if needs.SubnetFile != "" {
		attaching = c.Entry.Object("delegate")
		plugin = cmp.Or(netconf.Type(attaching), "win-bridge")
	}

	var flaws []Flaw
	if c.IsComplete() && strings.HasPrefix(plugin, "win-") && string(attaching.Get("apiVersion")) != "2" {
		flaws = append(flaws, Flaw{
			Seen:   plugin + ` lacks "apiVersion": 2, so under containerd it attaches pods in the way meant for Docker`,
			Remedy: `add "apiVersion": 2 beside its type`,
		})
	}
	name := c.Entry.Text("name")
	differsInCase := name != needs.Network && strings.EqualFold(name, needs.Network)
	if needs.Boot && differsInCase {
		flaws = append(flaws, Flaw{
			Seen: fmt.Sprintf("the config is named %s, but the HNS network is %s, "+
				"so the plugin looks for a network that start-up never makes", name, needs.Network),
			Remedy: fmt.Sprintf(`set "name" to %q`, needs.Network),
		})
	}
	return flaws
}

// MisplacedKeys returns the keys of the readiness block that stand beside it, where they have no effect.
func MisplacedKeys(c netconf.Config) []string {
	return slices.DeleteFunc(netconf.Keys(), func(key string) bool { return c.Entry.Get(key) == nil })
}

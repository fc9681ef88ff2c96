package doctor

import (
	"fmt"
	"strings"

	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

func dns(e exam) hnsready.Verdict {
	servers := strings.Trim(fmt.Sprint(e.DNS.Servers), "[]")
	switch served := e.DNS.IsServed; {
	case !served.Asked:
		return nothing
	case served.Fault != nil:
		return cannotTell("the load balancers cannot be read: " + served.Fault.Text)
	case served.Value:
		return hnsready.Hold("a load balancer serves " + servers)
	}
	remedy := "kube-proxy is running: if it has not just started, restart it"
	if !e.DNS.ProxyRuns.Known() {
		remedy = "see that kube-proxy runs, or restart it"
	} else if !e.DNS.ProxyRuns.Value {
		remedy = "kube-proxy is not running: start it"
	}
	return hnsready.Fail(hnsready.Missing, "no load balancer serves "+servers+", the pods' DNS server",
		remedy+"; after a restart it can take many minutes to make them all again")
}

package doctor

import (
	"fmt"
	"strings"

	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/internal/ops/daemon"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

func dns(e input) hnsready.Verdict {
	servers := strings.Trim(fmt.Sprint(e.DNS.Servers), "[]")
	switch served := e.DNS.IsServed; {
	case !served.Asked:
		return nothing
	case served.Fault != nil:
		return unknown("the load balancers cannot be read: " + served.Fault.Text)
	case served.Value:
		return gate.Pass("a load balancer serves " + servers)
	case e.DNS.MayBeNoService:
		return hnsready.Verdict{Reason: hnsready.NotChecked,
			Seen: "no load balancer serves " + servers + ", the pods' DNS server, but that may not be a Service's address"}
	}
	remedy := "see that kube-proxy runs, or restart it"
	for _, proxy := range e.withRole(daemon.ProgramsServices) {
		remedy = "kube-proxy is running: if it has not just started, restart it"
		if proxy.IsMissing {
			remedy = "kube-proxy is not running: start it"
		}
	}
	return gate.Fail(hnsready.Missing, "no load balancer serves "+servers+", the pods' DNS server",
		remedy+"; after a restart it can take many minutes to make all load balancers again")
}

package services

import (
	"context"

	"golang.org/x/sys/windows/svc"
)

// Run runs work as the service. The context of work ends when Windows asks the service to stop.
func Run(ctx context.Context, work func(context.Context)) error {
	return svc.Run(OwnName, handler{ctx: ctx, work: work})
}

type handler struct {
	ctx  context.Context
	work func(context.Context)
}

// Execute answers Windows' requests until the work has ended, and then returns the exit code 0.
func (h handler) Execute(_ []string, requests <-chan svc.ChangeRequest, status chan<- svc.Status) (bool, uint32) {
	ctx, stop := context.WithCancel(h.ctx)
	defer stop()
	status <- svc.Status{State: svc.Running, Accepts: svc.AcceptStop | svc.AcceptShutdown}

	ended := make(chan struct{})
	go func() {
		defer close(ended)
		h.work(ctx)
	}()
	for {
		select {
		case <-ended:
			return false, 0
		case request := <-requests:
			if request.Cmd == svc.Stop || request.Cmd == svc.Shutdown {
				// Stop-Service gives up after 2 s on a service that does not say that it is stopping.
				status <- svc.Status{State: svc.StopPending, WaitHint: uint32(changeLimit.Milliseconds())}
				stop()
			}
		}
	}
}

package services

import (
	"context"
	"testing"
	"testing/synctest"

	"golang.org/x/sys/windows/svc"
)

func TestTheServiceSaysThatItIsStoppingBeforeItsWorkEnds(t *testing.T) {
	for name, command := range map[string]svc.Cmd{"stop": svc.Stop, "shutdown": svc.Shutdown} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				requests := make(chan svc.ChangeRequest)
				status := make(chan svc.Status)
				mayEnd := make(chan struct{})
				ended := make(chan struct{})
				work := func(ctx context.Context) {
					<-ctx.Done()
					<-mayEnd
				}
				go func() {
					defer close(ended)
					handler{ctx: context.Background(), work: work}.Execute(nil, requests, status)
				}()

				if got := <-status; got.State != svc.Running {
					t.Errorf("the first status is %+v", got)
				}
				requests <- svc.ChangeRequest{Cmd: command}
				if got := <-status; got.State != svc.StopPending || got.WaitHint == 0 {
					t.Errorf("the status after the request is %+v", got)
				}
				requests <- svc.ChangeRequest{Cmd: svc.Interrogate} // It still takes requests.
				close(mayEnd)
				<-ended
			})
		})
	}
}

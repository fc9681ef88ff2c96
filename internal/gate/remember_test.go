package gate

import (
	"reflect"
	"testing"
	"time"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/gate/boot"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// lookAtALoss has notes that it would change.
func lookAtALoss() Look {
	r := Reading{HasHNS: true, Needs: Needs{Network: "Calico", RemadeByADD: true}}
	r.Network.Networks = answer.From([]hnsready.Network{}, nil)
	r.History.Clock.Uptime = time.Second
	r.History.Notes = boot.Notes{Failing: map[hnsready.Check]time.Duration{hnsready.CheckHNS: time.Minute}, Loss: &boot.Loss{}}
	return Judge(r)
}

func TestABorrowedLookChangesNoNotes(t *testing.T) {
	look := lookAtALoss()
	look.turn.borrowed = &Answers{}
	if got := Decide(look, Progress{}).Notes; !reflect.DeepEqual(got, look.Reading.History.Notes) {
		t.Errorf("got %+v", got)
	}
}

func TestDecideLeavesItsLookAlone(t *testing.T) {
	look := lookAtALoss()
	if next := Decide(look, Progress{}).Notes; next.Loss.Last != time.Second {
		t.Errorf("the next notes are %+v", next)
	}
	if !reflect.DeepEqual(look, lookAtALoss()) {
		t.Errorf("the look now has %+v", look.Reading.History.Notes)
	}
}

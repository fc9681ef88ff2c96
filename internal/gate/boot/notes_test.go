package boot

import (
	"reflect"
	"testing"
	"time"

	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

func TestTheNotesOfAnEarlierReleaseAreRead(t *testing.T) {
	const text = `{"FirstID":"a","AcceptedID":"a","Passed":true,"Failed":"endpoint","FailedAt":5,` +
		`"Hold":{"NetworkID":"b","Since":3},"Loss":{"First":4,"Last":5,"OutlastedPlugin":true}}`
	want := Notes{
		FirstID:    "a",
		LastID:     "a",
		AcceptedID: "a",
		Passed:     true,
		Failing:    map[hnsready.Check]time.Duration{hnsready.CheckEndpoint: 5 + MaxHold},
		Hold:       Hold{NetworkID: "b", Since: 3},
		Loss:       &Loss{First: 4, Last: 5, OutlastedPlugin: true},
	}
	if got := parseNotes(text); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestDamagedNotesAreNone(t *testing.T) {
	if got := parseNotes(`{"Passed":true,"Hold":7}`); !reflect.DeepEqual(got, Notes{}) {
		t.Errorf("got %+v", got)
	}
}

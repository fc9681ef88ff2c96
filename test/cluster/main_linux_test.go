package cluster

import (
	"testing"

	"github.com/hnsgate/hnsgate/test/isolate"
)

func TestMain(m *testing.M) {
	isolate.Enter()
	m.Run()
}

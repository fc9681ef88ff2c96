package install

import (
	"os"
	"testing"
)

func TestTheWorkingBinaryStaysIfAVirusScannerHoldsTheNewOne(t *testing.T) {
	var held *os.File
	content, err := replaceBinary(t, func(staged string) {
		var err error
		held, err = os.Open(staged) // Package os does not let others rename a file that it has open.
		if err != nil {
			t.Fatal(err)
		}
	})
	defer held.Close()
	if err == nil {
		t.Error("the step has not failed")
	}
	if content != "old" {
		t.Errorf("the binary is %q, want the old one", content)
	}
}

package host

import (
	"fmt"
	"io"

	"github.com/Microsoft/hcsshim/osversion"
	"github.com/sirupsen/logrus"
)

// System returns the name of the operating system with its monthly update, which is what changes HNS.
func (Local) System() string {
	update, _ := osversion.BuildRevision() // It is 0 if Windows does not say.
	return fmt.Sprintf("Windows %s.%d", osversion.Get(), update)
}

// hcsshim logs through logrus to stderr, which in a plugin call belongs to the real plugin.
func init() { logrus.SetOutput(io.Discard) }

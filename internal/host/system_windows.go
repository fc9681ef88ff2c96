package host

import (
	"fmt"
	"io"

	"github.com/sirupsen/logrus"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/registry"
)

// System names the operating system with its monthly update, which is what changes HNS.
func (Local) System() string {
	var update uint64
	const path = `SOFTWARE\Microsoft\Windows NT\CurrentVersion`
	if key, err := registry.OpenKey(registry.LOCAL_MACHINE, path, registry.QUERY_VALUE); err == nil {
		defer key.Close()
		update, _, _ = key.GetIntegerValue("UBR") // 0 if it does not say
	}
	v := windows.RtlGetVersion()
	return fmt.Sprintf("Windows %d.%d.%d.%d", v.MajorVersion, v.MinorVersion, v.BuildNumber, update)
}

// hcsshim logs through logrus to stderr, which in a plugin call belongs to the real plugin.
func init() { logrus.SetOutput(io.Discard) }

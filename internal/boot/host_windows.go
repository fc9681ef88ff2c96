package boot

import (
	"encoding/hex"
	"path/filepath"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/registry"

	"github.com/hnsgate/hnsgate/internal/state"
	"github.com/hnsgate/hnsgate/pkg/textfile"
)

const (
	marksKey  = `SOFTWARE\hnsgate`
	calicoKey = `SOFTWARE\Tigera\Calico`
	maxRecord = 4 << 10
)

// Local is this machine.
type Local struct{}

// Clock reads SYSTEM_TIMEOFDAY_INFORMATION, where Windows moves BootTime with each
// step of the clock and sums the steps in BootTimeBias. If that fails the times
// are zero, before which there is nothing, and the marks alone decide.
func (Local) Clock() Clock {
	var info struct {
		BootTime, CurrentTime, TimeZoneBias int64
		TimeZoneID, Reserved                uint32
		BootTimeBias, SleepTimeBias         int64
	}
	clock := Clock{Uptime: windows.DurationSinceBoot()}
	if windows.NtQuerySystemInformation(windows.SystemTimeOfDayInformation, unsafe.Pointer(&info), uint32(unsafe.Sizeof(info)), nil) == nil {
		clock.BootedThen, clock.BootedNow = fromFiletime(info.BootTime-info.BootTimeBias), fromFiletime(info.BootTime)
	}
	return clock
}

func fromFiletime(t int64) time.Time {
	return time.Unix(0, (&windows.Filetime{LowDateTime: uint32(t), HighDateTime: uint32(t >> 32)}).Nanoseconds())
}

// Marker goes by when the key was written. The value is a date in the machine's locale.
func (Local) Marker() time.Time {
	key, err := registry.OpenKey(registry.LOCAL_MACHINE, calicoKey, registry.QUERY_VALUE)
	if err != nil {
		return time.Time{}
	}
	defer key.Close()
	if _, _, err := key.GetValue("LastBootTime", nil); err != nil {
		return time.Time{}
	}
	info, err := key.Stat()
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// Mark reads a value of the volatile key.
func (Local) Mark(name string) (int64, bool) {
	key, err := registry.OpenKey(registry.LOCAL_MACHINE, marksKey, registry.QUERY_VALUE)
	if err != nil {
		return 0, false
	}
	defer key.Close()
	value, _, err := key.GetIntegerValue(name)
	return int64(value), err == nil
}

// SetMark calls RegCreateKeyEx itself, as package registry cannot make a volatile key.
func (Local) SetMark(name string, value int64) error {
	const volatile = 1 // REG_OPTION_VOLATILE
	var key registry.Key
	status, _, _ := windows.NewLazySystemDLL("advapi32.dll").NewProc("RegCreateKeyExW").Call(
		uintptr(registry.LOCAL_MACHINE), uintptr(unsafe.Pointer(windows.StringToUTF16Ptr(marksKey))), 0, 0,
		volatile, registry.SET_VALUE, 0, uintptr(unsafe.Pointer(&key)), 0)
	if status != 0 {
		return windows.Errno(status)
	}
	defer key.Close()
	return key.SetQWordValue(name, uint64(value))
}

// Load reads the network's file in the state folder.
func (Local) Load(network string) []byte {
	record, _ := textfile.Read(filepath.Join(state.Dir, fileName(network)), maxRecord)
	return record
}

// Save replaces the network's file in the state folder.
func (Local) Save(network string, record []byte) error {
	if err := state.Prepare(state.Dir); err != nil {
		return err
	}
	return state.Replace(filepath.Join(state.Dir, fileName(network)), record, 0o600)
}

// fileName spells in hex a network name that could not be part of a file name.
func fileName(network string) string {
	if !filepath.IsLocal(network) || filepath.Base(network) != network {
		network = hex.EncodeToString([]byte(network))
	}
	return "boot-" + network + ".json"
}

package volatile

import (
	"errors"
	"path/filepath"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/registry"

	"github.com/hnsgate/hnsgate/internal/sys/admin"
)

// textsKey is volatile: Windows deletes it at shutdown.
const textsKey = `SOFTWARE\hnsgate-texts`

// Clock returns when this boot began. It reads SYSTEM_TIMEOFDAY_INFORMATION, where Windows moves BootTime
// with each step of the clock, and sums the steps in BootTimeBias. If that cannot be read, both times are zero.
// Nothing then counts as before the boot, and only the volatile texts tell one boot from the next.
func (Store) Clock() Clock {
	var info struct {
		BootTime, CurrentTime, TimeZoneBias int64
		TimeZoneID, Reserved                uint32
		BootTimeBias, SleepTimeBias         int64
	}
	clock := Clock{Uptime: windows.DurationSinceBoot()}
	size := uint32(unsafe.Sizeof(info))
	err := windows.NtQuerySystemInformation(windows.SystemTimeOfDayInformation, unsafe.Pointer(&info), size, nil)
	if err != nil {
		return clock
	}
	clock.BootedThen = fromFiletime(info.BootTime - info.BootTimeBias)
	clock.BootedNow = fromFiletime(info.BootTime)
	return clock
}

func fromFiletime(t int64) time.Time {
	filetime := windows.Filetime{LowDateTime: uint32(t), HighDateTime: uint32(t >> 32)}
	return time.Unix(0, filetime.Nanoseconds())
}

// RegistryTime returns when the key of a value below HKLM was last written, or zero if there is no such value.
func (Store) RegistryTime(value string) time.Time {
	key, err := registry.OpenKey(registry.LOCAL_MACHINE, filepath.Dir(value), registry.QUERY_VALUE)
	if err != nil {
		return time.Time{}
	}
	defer key.Close()
	info, err := key.Stat()
	if err != nil {
		return time.Time{}
	}
	if _, _, err := key.GetValue(filepath.Base(value), nil); err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// VolatileText returns a text that was kept, or "".
func (Store) VolatileText(name string) string {
	key, err := registry.OpenKey(registry.LOCAL_MACHINE, textsKey, registry.QUERY_VALUE)
	if err != nil {
		return ""
	}
	defer key.Close()
	value, _, err := key.GetStringValue(name)
	if err != nil {
		return ""
	}
	return value
}

// Package registry cannot make a volatile key.
var regCreateKeyEx = windows.NewLazySystemDLL("advapi32.dll").NewProc("RegCreateKeyExW")

// SetVolatileText keeps a text until the next boot.
func (Store) SetVolatileText(name, value string) error {
	const volatile = 1 // REG_OPTION_VOLATILE
	var key registry.Key
	// The status is the error code, so the thread's last error says nothing more.
	status, _, _ := regCreateKeyEx.Call(
		uintptr(registry.LOCAL_MACHINE),
		uintptr(unsafe.Pointer(windows.StringToUTF16Ptr(textsKey))),
		0, // reserved
		0, // class
		volatile,
		registry.SET_VALUE,
		uintptr(unsafe.Pointer(admin.Only())),
		uintptr(unsafe.Pointer(&key)),
		0, // disposition
	)
	if status != 0 {
		return windows.Errno(status)
	}
	defer key.Close()
	return key.SetStringValue(name, value)
}

// VolatileWritable reports whether texts can be kept.
// It asks for the right to write the key or, if it is absent, to make it.
func (Store) VolatileWritable() bool {
	key, err := registry.OpenKey(registry.LOCAL_MACHINE, textsKey, registry.SET_VALUE)
	if errors.Is(err, registry.ErrNotExist) {
		key, err = registry.OpenKey(registry.LOCAL_MACHINE, filepath.Dir(textsKey), registry.CREATE_SUB_KEY)
	}
	if err != nil {
		return false
	}
	defer key.Close()
	return true
}

// DeleteVolatileTexts deletes all texts, with their key.
func (Store) DeleteVolatileTexts() error {
	err := registry.DeleteKey(registry.LOCAL_MACHINE, textsKey)
	if errors.Is(err, registry.ErrNotExist) {
		return nil
	}
	return err
}

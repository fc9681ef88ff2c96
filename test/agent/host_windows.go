package agent

import (
	"encoding/json"
	"errors"
	"strings"
	"time"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/registry"

	"github.com/hnsgate/hnsgate/internal/gate/boot"
)

// WriteCalicoMarker does what Calico's start-up script does after its clean-up.
func (a *Agent) WriteCalicoMarker(_ bool, _ *bool) error {
	key, _, err := registry.CreateKey(registry.LOCAL_MACHINE, `Software\Tigera\Calico`, registry.SET_VALUE)
	if err != nil {
		return err
	}
	defer key.Close()
	return key.SetStringValue("LastBootTime", time.Now().Format("02.01.2006 15:04:05.000"))
}

const volatileKey = `Software\hnsgate-texts`

// AgeMarks moves back the times at which a leftover was first seen and a network first missed, as if d had passed.
func (a *Agent) AgeMarks(d time.Duration, _ *bool) error {
	key, err := registry.OpenKey(registry.LOCAL_MACHINE, volatileKey, registry.ALL_ACCESS)
	if err != nil {
		return err
	}
	defer key.Close()
	names, err := key.ReadValueNames(0)
	for _, name := range names {
		var notes boot.Notes
		text, _, _ := key.GetStringValue(name)
		if !strings.HasPrefix(name, "network ") || json.Unmarshal([]byte(text), &notes) != nil {
			continue
		}
		notes.Hold.Since -= d
		notes.OverAt -= d
		for check := range notes.Failing {
			notes.Failing[check] -= d
		}
		if notes.Loss != nil {
			notes.Loss.First -= d
		}
		aged, _ := json.Marshal(notes)
		err = errors.Join(err, key.SetStringValue(name, string(aged)))
	}
	return err
}

// DeleteMarks deletes the boot check's registry key.
func (a *Agent) DeleteMarks(_ bool, _ *bool) error {
	return registry.DeleteKey(registry.LOCAL_MACHINE, volatileKey)
}

// Lock opens a file as an installer that is writing it would.
func (a *Agent) Lock(path string, handle *uintptr) error {
	h, err := windows.CreateFile(windows.StringToUTF16Ptr(path), windows.GENERIC_WRITE, 0, nil, windows.OPEN_EXISTING, 0, 0)
	*handle = uintptr(h)
	return err
}

// Unlock undoes Lock.
func (a *Agent) Unlock(handle uintptr, _ *bool) error {
	return windows.CloseHandle(windows.Handle(handle))
}

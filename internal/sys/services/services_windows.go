package services

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/registry"
)

const root = `SYSTEM\CurrentControlSet\Services`

// texts returns the values of a key below root. One that is absent is empty.
func texts(path string, names ...string) []string {
	values := make([]string, len(names))
	key, err := registry.OpenKey(registry.LOCAL_MACHINE, root+`\`+path, registry.QUERY_VALUE)
	if err != nil {
		return values
	}
	defer key.Close()
	for i, name := range names {
		if number, _, err := key.GetIntegerValue(name); err == nil {
			values[i] = fmt.Sprint(number)
		} else if value, _, err := key.GetStringValue(name); err == nil {
			values[i], _ = registry.ExpandString(value)
		}
	}
	return values
}

// CommandLine returns the program and arguments of a service, or nil if none has the name.
func CommandLine(name string) []string { return split(texts(name, "ImagePath")[0]) }

func split(line string) []string {
	// The service manager takes a path with spaces and without quotes.
	if end := strings.Index(strings.ToLower(line), ".exe"); end >= 0 && end+len(".exe") <= len(line) && line[0] != '"' {
		line = `"` + line[:end+len(".exe")] + `"` + line[end+len(".exe"):]
	}
	if args, _ := windows.DecomposeCommandLine(line); len(args) > 0 {
		return args
	}
	return nil
}

// Services returns all of them.
func (Registry) Services() (all []Service) {
	key, err := registry.OpenKey(registry.LOCAL_MACHINE, root, registry.ENUMERATE_SUB_KEYS)
	if err != nil {
		return nil
	}
	defer key.Close()
	names, _ := key.ReadSubKeyNames(0) // it returns what it has got
	for _, name := range names {
		own := texts(name, "ImagePath", "Start")
		s := Service{Name: name, Args: split(own[0])}
		if s.Args == nil || own[1] == fmt.Sprint(windows.SERVICE_DISABLED) {
			continue
		}
		nssm := texts(name+`\Parameters`, "Application", "AppParameters", "AppDirectory", "AppStderr", "AppStdout")
		if nssm[0] != "" {
			s.Args = split(`"` + nssm[0] + `" ` + nssm[1])
		}
		s.Dir, s.Logs = nssm[2], slices.DeleteFunc(nssm[3:], func(path string) bool { return path == "" })
		all = append(all, s)
	}
	return all
}

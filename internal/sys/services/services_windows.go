package services

import (
	"strings"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/registry"
)

// root is the registry key that has a key for each service.
const root = `SYSTEM\CurrentControlSet\Services`

// CommandLine returns the program and arguments of a service, or nil if none has the name.
func CommandLine(name string) []string { return split(text(name, "ImagePath")) }

// Services returns every service that is not disabled.
func (Registry) Services() []Service {
	key, err := registry.OpenKey(registry.LOCAL_MACHINE, root, registry.ENUMERATE_SUB_KEYS)
	if err != nil {
		return nil
	}
	defer key.Close()
	names, _ := key.ReadSubKeyNames(0) // After an error it still returns the names that it has read.

	var all []Service
	for _, name := range names {
		args := CommandLine(name)
		if args == nil || number(name, "Start") == windows.SERVICE_DISABLED {
			continue
		}
		all = append(all, withNSSM(Service{Name: name, Args: args}))
	}
	return all
}

// withNSSM returns the service with what nssm has stored for it, if nssm runs it.
func withNSSM(s Service) Service {
	parameters := s.Name + `\Parameters`
	if program := text(parameters, "Application"); program != "" {
		s.Args = split(`"` + program + `" ` + text(parameters, "AppParameters"))
	}
	s.Dir = text(parameters, "AppDirectory")
	for _, name := range []string{"AppStderr", "AppStdout"} {
		if path := text(parameters, name); path != "" {
			s.Logs = append(s.Logs, path)
		}
	}
	return s
}

// split returns the program and the arguments in a service's command line, or nil if it has none.
func split(line string) []string {
	args, err := windows.DecomposeCommandLine(quoteProgram(line))
	if err != nil || len(args) == 0 {
		return nil
	}
	return args
}

// quoteProgram is needed because the service manager takes a path with spaces and without quotes.
func quoteProgram(line string) string {
	start := strings.Index(strings.ToLower(line), ".exe")
	if start < 0 || line[0] == '"' {
		return line
	}
	end := start + len(".exe")
	if end > len(line) { // Some letters have more bytes in lower case.
		return line
	}
	return `"` + line[:end] + `"` + line[end:]
}

// text returns a value of a key below root, with its variables expanded. It is empty if it cannot be read.
func text(path, name string) string {
	key, err := registry.OpenKey(registry.LOCAL_MACHINE, root+`\`+path, registry.QUERY_VALUE)
	if err != nil {
		return ""
	}
	defer key.Close()
	value, _, err := key.GetStringValue(name)
	if err != nil {
		return ""
	}
	expanded, err := registry.ExpandString(value)
	if err != nil {
		return ""
	}
	return expanded
}

// number returns a value of a key below root. It is 0 if it cannot be read.
func number(path, name string) uint64 {
	key, err := registry.OpenKey(registry.LOCAL_MACHINE, root+`\`+path, registry.QUERY_VALUE)
	if err != nil {
		return 0
	}
	defer key.Close()
	value, _, err := key.GetIntegerValue(name)
	if err != nil {
		return 0
	}
	return value
}

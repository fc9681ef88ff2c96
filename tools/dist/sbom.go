package main

import (
	"debug/buildinfo"
	"errors"
	"fmt"
	"os"
	"os/exec"
)

// sbom lists what a binary says that it is made of, and Go's standard library.
func sbom(cyclonedx, binary, version string) ([]byte, error) {
	info, err := buildinfo.ReadFile(binary)
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(cyclonedx, "bin", "-json", "-std", "-noserial", "-notimestamp", "-version", version, binary)
	// The tool takes the platform in its package URLs from its own environment, and not from the binary.
	cmd.Env = os.Environ()
	for _, setting := range info.Settings {
		if setting.Key == "GOOS" || setting.Key == "GOARCH" {
			cmd.Env = append(cmd.Env, setting.Key+"="+setting.Value)
		}
	}
	return output(cmd)
}

// output runs a command, and returns what it has printed. Its error has the command's stderr.
func output(cmd *exec.Cmd) ([]byte, error) {
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return nil, fmt.Errorf("%s: %s", cmd, exit.Stderr)
	}
	return out, err
}

package cniplugin

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/containernetworking/cni/pkg/skel"
	"github.com/containernetworking/cni/pkg/types"
	"github.com/containernetworking/cni/pkg/version"

	"github.com/hnsgate/hnsgate/internal/netconf"
	"github.com/hnsgate/hnsgate/internal/profile"
)

// Main serves the call in the environment and on stdin, and returns the exit code.
func Main(m Machine, p profile.Profile) int {
	verb := os.Getenv("CNI_COMMAND")
	if verb != "VERSION" {
		if err := limitStdin(); err != nil {
			return fail(err)
		}
	}

	var serveErr error
	serve := func(args *skel.CmdArgs) error {
		request := Request{Machine: m, Profile: p, Verb: verb, Args: args, Stdout: os.Stdout, Stderr: os.Stderr}
		serveErr = request.Serve(context.Background())
		return serveErr
	}
	funcs := skel.CNIFuncs{Add: serve, Del: serve, Check: serve, Status: serve, GC: serve}
	err := skel.PluginMainFuncsWithError(funcs, version.All, "")

	// skel's own error has lost the real plugin's exit code. That plugin's message has already been passed on.
	if exit, ok := errors.AsType[PluginExit](serveErr); ok {
		return int(exit)
	}
	if err != nil {
		return fail(err)
	}
	return 0
}

// fail prints an error for the runtime, and returns the exit code.
func fail(err *types.Error) int {
	_ = err.Print() // If stdout is closed, the exit code must do.
	return 1
}

// maxStdin leaves room for the largest config file, and as much again for what the runtime adds.
const maxStdin = 2 * netconf.MaxFileSize

// limitStdin reads stdin ahead of skel, which has no limit, and gives skel a pipe in its place.
func limitStdin() *types.Error {
	data, err := io.ReadAll(io.LimitReader(os.Stdin, maxStdin+1))
	if len(data) > maxStdin {
		msg := fmt.Sprintf("the config on stdin is over the limit of %d MiB", maxStdin>>20)
		return types.NewError(types.ErrInvalidNetworkConfig, msg, "")
	}
	if err != nil {
		return types.NewError(types.ErrIOFailure, "reading stdin: "+err.Error(), "")
	}

	r, w, err := os.Pipe()
	if err != nil {
		return types.NewError(types.ErrIOFailure, "reading stdin: "+err.Error(), "")
	}
	os.Stdin = r
	go func() {
		// If either fails, skel reports a config that is cut off.
		_, _ = w.Write(data)
		_ = w.Close()
	}()
	return nil
}

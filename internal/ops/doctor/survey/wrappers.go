package survey

import (
	"context"

	"github.com/hnsgate/hnsgate/internal/ops/containerd"
)

// readWrappers returns the wrapper in each bin folder that has the real plugin, since containerd may search
// only one of them. While no folder has the real plugin, it returns the wrapper from any of them.
func (s *Surveyor) readWrappers(ctx context.Context, name, realPlugin string, r containerd.Runtime) []Program {
	var wrappers []Program
	for _, dir := range r.BinDirsWith(realPlugin) {
		wrappers = append(wrappers, locate(name, dir))
	}
	if len(wrappers) == 0 {
		wrappers = append(wrappers, locate(name, r.BinDirs()...))
	}
	for i, wrapper := range wrappers {
		wrappers[i] = s.tryToStart(ctx, wrapper, s.lastWrapperAt(wrapper.Path))
	}
	return wrappers
}

// lastWrapperAt returns what the last survey found at path. It is zero if that found nothing there.
func (s *Surveyor) lastWrapperAt(path string) Program {
	for _, wrapper := range s.last.Installation.wrappers {
		if wrapper.Path == path {
			return wrapper
		}
	}
	return Program{}
}

// firstBroken returns the first program that is absent or cannot be started. If all work, it returns the first.
func firstBroken(programs []Program) Program {
	for _, p := range programs {
		if p.Fault != nil || p.StartFault != nil {
			return p
		}
	}
	return programs[0]
}

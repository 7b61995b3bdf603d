package session

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// lookEvery is also the time that an editor has to finish saving.
const lookEvery = 200 * time.Millisecond

// watched lists the descriptions and the files that they name. One that was
// refused names none, so then each .proto file beside it counts.
func (s *Session) watched() []string {
	state, paths := s.State(), slices.Clone(s.config.Watch)
	for _, protocol := range state.Added {
		if described, ok := protocol.(interface{ Files() []string }); ok {
			paths = append(paths, described.Files()...)
		}
	}
	if state.ReloadErr == nil {
		return paths
	}
	for _, description := range s.config.Watch {
		beside, _ := filepath.Glob(filepath.Join(filepath.Dir(description), "*.proto")) // an odd folder name finds none
		paths = append(paths, beside...)
	}
	return paths
}

// watch calls changed soon after one of the files is saved, replaced or
// removed, until ctx is done. It looks by their names, since the system's
// notifications stop in silence when a folder or a link is replaced, and never
// come on some shared drives.
func watch(ctx context.Context, paths func() []string, changed func()) {
	seen := look(paths())
	if len(seen) == 0 {
		return
	}
	go func() {
		ticker := time.NewTicker(lookEvery)
		defer ticker.Stop()
		for isSettling := false; ; {
			select {
			case <-ctx.Done():
				return
			case <-ticker.C:
			}
			now, hasChanged := look(paths()), false
			for path, version := range now {
				before, wasWatched := seen[path]
				hasChanged = hasChanged || wasWatched && !isSameVersion(before, version)
			}
			if isSettling && !hasChanged {
				changed()
			}
			seen, isSettling = now, hasChanged
		}
	}()
}

// look gives nil for a file that is not there, or is a pipe.
func look(paths []string) map[string]fs.FileInfo {
	versions := map[string]fs.FileInfo{}
	for _, path := range paths {
		versions[path] = nil
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			versions[path] = info
		}
	}
	return versions
}

func isSameVersion(a, b fs.FileInfo) bool {
	if a == nil || b == nil {
		return a == b
	}
	return os.SameFile(a, b) && a.ModTime().Equal(b.ModTime()) && a.Size() == b.Size() && a.Mode() == b.Mode()
}

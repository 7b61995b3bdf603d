package session

import (
	"context"
	"io/fs"
	"os"
	"slices"
	"time"
)

// lookEvery is also the time that an editor has to finish saving.
const lookEvery = 200 * time.Millisecond

// watch calls changed soon after one of the files is saved, replaced or
// removed, until ctx is done. It looks by their names, since the system's
// notifications stop in silence when a folder or a link is replaced, and never
// come on some shared drives.
func watch(ctx context.Context, paths []string, changed func()) {
	if len(paths) == 0 {
		return
	}
	seen := look(paths)
	go func() {
		ticker := time.NewTicker(lookEvery)
		defer ticker.Stop()
		for isSettling := false; ; {
			select {
			case <-ctx.Done():
				return
			case <-ticker.C:
			}
			now := look(paths)
			hasChanged := !slices.EqualFunc(seen, now, isSameVersion)
			if isSettling && !hasChanged {
				changed()
			}
			seen, isSettling = now, hasChanged
		}
	}()
}

// look gives nil for a file that is not there, or is a pipe.
func look(paths []string) []fs.FileInfo {
	versions := make([]fs.FileInfo, len(paths))
	for i, path := range paths {
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			versions[i] = info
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

package session

import (
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/fsnotify/fsnotify"
)

// settleTime lets an editor finish saving.
const settleTime = 100 * time.Millisecond

// watch calls changed soon after one of the files is saved. It watches their
// folders, since many editors save by replacing the file.
func watch(paths []string, changed func()) (stop func(), err error) {
	stop = func() {}
	if len(paths) == 0 {
		return stop, nil
	}
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		return stop, fmt.Errorf("cannot watch the descriptions: %w", err)
	}
	stop = func() { _ = watcher.Close() }
	wanted := map[string]bool{}
	for _, path := range paths {
		resolved, err := filepath.EvalSymlinks(path)
		if err == nil {
			err = watcher.Add(filepath.Dir(resolved))
		}
		if err != nil {
			return stop, fmt.Errorf("cannot watch %s: %w", path, err)
		}
		wanted[resolved] = true
	}
	go func() {
		var settled <-chan time.Time
		for {
			select {
			case event, ok := <-watcher.Events:
				if !ok {
					return
				}
				if wanted[filepath.Clean(event.Name)] && event.Has(fsnotify.Write|fsnotify.Create) {
					settled = time.After(settleTime)
				}
			case err := <-watcher.Errors:
				if errors.Is(err, fsnotify.ErrEventOverflow) { // ours may be among those lost
					settled = time.After(settleTime)
				}
			case <-settled:
				changed()
			}
		}
	}()
	return stop, nil
}

package job

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"sync"
)

// keptPipe is all that came through a pipe, in a temporary file.
type keptPipe struct {
	pipe fs.FileInfo
	file *os.File
	size int64
	err  error
}

// KeepPipes reads to their ends those of the paths that are pipes, so that
// OpenPeer can read them more than once. It reads them all at the same time,
// since a capturing program whose pipe is full loses packets.
func (j *Job) KeepPipes(paths []string) (err error) {
	var reading sync.WaitGroup
	for _, argument := range paths {
		_, path := Named(argument)
		info, err := stat(path)
		if err != nil || info.Mode()&(fs.ModeNamedPipe|fs.ModeSocket) == 0 || j.keptPipe(info) != nil {
			continue // opening it will say what is wrong
		}
		kept := &keptPipe{pipe: info}
		j.pipes = append(j.pipes, kept)
		reading.Go(func() {
			if err := kept.fill(path); err != nil {
				kept.err = fmt.Errorf("keeping %s: %w", path, err)
			}
		})
	}
	reading.Wait()
	for _, kept := range j.pipes {
		err = cmp.Or(err, kept.err)
	}
	return err
}

func (j *Job) keptPipe(info fs.FileInfo) *keptPipe {
	if i := slices.IndexFunc(j.pipes, func(k *keptPipe) bool { return os.SameFile(k.pipe, info) }); i >= 0 {
		return j.pipes[i]
	}
	return nil
}

func (k *keptPipe) fill(path string) (err error) {
	pipe := os.Stdin
	if path != stdin {
		if pipe, err = os.Open(path); err != nil {
			return err
		}
		defer pipe.Close()
	}
	if k.file, err = os.CreateTemp("", "tickshark-"); err != nil {
		return err
	}
	_ = os.Remove(k.file.Name()) // now, so that no signal leaves it behind; Windows refuses until Close
	k.size, err = io.Copy(k.file, pipe)
	return err
}

func (k *keptPipe) Close() error {
	if k.file == nil {
		return nil
	}
	return errors.Join(k.file.Close(), os.Remove(k.file.Name()))
}

// Package outfile creates the files that commands write. It spares what may
// be the only copy, and leaves no cut file under an output's name.
package outfile

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
)

// Stdout is the path that stands for standard output. Among inputs it stands
// for standard input.
const Stdout = "-"

// Output is a file that a command is to write.
type Output struct {
	Path   string
	Inputs []string // never replaced, under whatever name or link, even with Force
	Force  bool
	// IsPrivate marks a file that may hold other traffic or passwords, which
	// only its owner may read.
	IsPrivate bool
	// IsOwn recognises what the same command wrote, which may be replaced. If
	// it is nil, only an empty file may.
	IsOwn Recogniser
}

// Recogniser tells a kind of file by its content.
type Recogniser func(content *io.SectionReader) bool

// StartsWith recognises a file by any one of these beginnings.
func StartsWith(starts ...string) Recogniser {
	return func(content *io.SectionReader) bool {
		return slices.ContainsFunc(starts, func(start string) bool { return holdsAt(content, 0, start) })
	}
}

// EndsWith recognises a file by its last bytes.
func EndsWith(end string) Recogniser {
	return func(content *io.SectionReader) bool { return holdsAt(content, content.Size()-int64(len(end)), end) }
}

func holdsAt(content io.ReaderAt, offset int64, text string) bool {
	found := make([]byte, len(text))
	n, _ := content.ReadAt(found, offset) // what cannot be read is not recognised
	return string(found[:n]) == text
}

// Check fails now on whatever would make Create fail later. It changes nothing.
func (o Output) Check() error {
	old, err := o.inspect()
	if err != nil || o.isStream(old) {
		return err
	}
	file, err := o.createBeside(old)
	if err == nil {
		file.Discard()
	}
	return err
}

// Create starts the file, which takes its name only at Publish or Close.
// Standard output, a pipe or a device is written directly.
func (o Output) Create() (*File, error) {
	old, err := o.inspect()
	switch {
	case err != nil:
		return nil, err
	case o.isStdout(old):
		return &File{name: o.Path, file: os.Stdout}, nil
	case o.isStream(old):
		// Not O_RDWR: whoever holds a named pipe open for reading too never
		// learns that its reader has gone.
		file, err := os.OpenFile(o.Path, os.O_WRONLY, 0)
		if err != nil {
			return nil, err
		}
		return &File{name: o.Path, file: file}, nil
	}
	return o.createBeside(old)
}

// Write creates the file and fills it through a buffer. It reports a failed
// write even if fill did not notice. After any failure, or if ctx ends first,
// what was at the path is still there.
func (o Output) Write(ctx context.Context, fill func(io.Writer) error) error {
	file, err := o.Create()
	if err != nil {
		return err
	}
	defer file.Discard()
	buffered := bufio.NewWriterSize(untilDone{ctx, file}, 64<<10)
	if err := cmp.Or(fill(buffered), buffered.Flush()); err != nil {
		return err
	}
	return file.Close()
}

type untilDone struct {
	ctx  context.Context
	file *File
}

func (u untilDone) Write(b []byte) (int, error) {
	if u.ctx.Err() != nil {
		return 0, fmt.Errorf("interrupted while writing %s", u.file.name)
	}
	return u.file.Write(b)
}

func (o Output) isStdout(old fs.FileInfo) bool {
	stdout, err := os.Stdout.Stat()
	return o.Path == Stdout || err == nil && old != nil && os.SameFile(old, stdout)
}

func (o Output) isStream(old fs.FileInfo) bool {
	return o.isStdout(old) || old != nil && !old.Mode().IsRegular()
}

// inspect returns what is at the path, or nil, and fails if that must stay.
func (o Output) inspect() (fs.FileInfo, error) {
	old, err := stat(o.Path, os.Stdout)
	switch {
	case o.Path == "":
		return nil, errors.New("the output's name is empty")
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, cannotWrite(o.Path, err)
	case old.IsDir():
		return nil, fmt.Errorf("cannot write %s: it is a directory; name a file", o.Path)
	case old.Mode().Type() == fs.ModeDevice && !o.Force:
		return nil, fmt.Errorf("%s is a disk; give --force to write over it", o.Path)
	case !old.Mode().IsRegular():
		return old, nil
	}
	for _, name := range o.Inputs {
		if input, err := stat(name, os.Stdin); err == nil && os.SameFile(input, old) {
			return nil, fmt.Errorf("writing to %s would overwrite the input %s; choose another path", o.Path, name)
		}
	}
	if o.isStdout(old) {
		return old, nil
	}
	return old, o.checkReplaceable(old.Size())
}

func (o Output) checkReplaceable(size int64) error {
	// Renaming would replace even a file that its owner has made read-only.
	file, err := os.OpenFile(o.Path, os.O_RDWR, 0)
	if err != nil {
		return cannotWrite(o.Path, err)
	}
	defer file.Close()
	if o.Force || size == 0 || o.IsOwn != nil && o.IsOwn(io.NewSectionReader(file, 0, size)) {
		return nil
	}
	return fmt.Errorf("%s exists already, and may be the only copy; choose another name, or give --force to replace it", o.Path)
}

func stat(path string, standard *os.File) (fs.FileInfo, error) {
	if path == Stdout {
		return standard.Stat()
	}
	return os.Stat(path)
}

// cannotWrite words an error by the name that the user gave, and not by a temporary one.
func cannotWrite(name string, err error) error {
	if name == Stdout {
		name = "standard output"
	}
	return fmt.Errorf("cannot write %s: %w", name, cmp.Or(errors.Unwrap(err), err))
}

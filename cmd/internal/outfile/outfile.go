// Package outfile creates the files that commands write, and never over a file
// that they read.
package outfile

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"os"
)

// Stdout is the path that stands for standard output. Among inputs it stands
// for standard input.
const Stdout = "-"

// Check fails if path is one of the inputs, under whatever name or link.
func Check(path string, inputs ...string) error {
	output, err := stat(path, os.Stdout)
	if err != nil || !output.Mode().IsRegular() {
		return nil // nothing is there that could be lost
	}
	for _, name := range inputs {
		if input, err := stat(name, os.Stdin); err == nil && os.SameFile(input, output) {
			return fmt.Errorf("writing to %s would overwrite the input %s; choose another path", path, name)
		}
	}
	return nil
}

func stat(path string, standard *os.File) (fs.FileInfo, error) {
	if path == Stdout {
		return standard.Stat()
	}
	return os.Stat(path)
}

// Create creates or empties a file, unless it is one of the inputs. Closing
// [Stdout] leaves it open.
func Create(path string, inputs ...string) (io.WriteCloser, error) {
	if err := Check(path, inputs...); err != nil {
		return nil, err
	}
	if path == Stdout {
		return keptOpen{os.Stdout}, nil
	}
	// Not os.Create: whoever holds a named pipe open for reading too never
	// learns that its reader has gone.
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o666)
	if err != nil {
		return nil, err
	}
	return file, nil
}

type keptOpen struct{ io.Writer }

func (keptOpen) Close() error { return nil }

// Write creates a file as Create does, and fills it through a buffer. It
// reports a failed write even if fill did not notice.
func Write(path string, inputs []string, fill func(io.Writer) error) error {
	file, err := Create(path, inputs...)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriterSize(file, 64<<10)
	return cmp.Or(fill(buffered), buffered.Flush(), file.Close())
}

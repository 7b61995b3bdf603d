package job

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"

	"github.com/tickshark/tickshark/capture"
)

const stdin = "-"

// OpenCapture adds a capture file, or standard input for "-". A file that has
// been added before is left out with a warning.
func (j *Job) OpenCapture(argument string) error {
	name, path := Named(argument)
	if j.isRepeat(path) {
		return nil
	}
	if err := j.CheckName(name); err != nil {
		return err
	}
	source, err := capture.Open(path)
	if err != nil {
		return err
	}
	c := Capture{Name: name, Source: source}
	if path != stdin && source.Status().Size > 0 {
		c.Reopen = func() (capture.Source, error) { return capture.Open(path) }
	}
	j.Add(c)
	return nil
}

// OpenPeer adds what one peer recorded: a capture or a log. A second copy of a
// capture is left out with a warning, since it would agree with the first and
// prove nothing. Two peers' logs may well be equal, so copies of a log count.
func (j *Job) OpenPeer(argument string) error {
	name, path := Named(argument)
	if j.isRepeat(path) {
		return nil
	}
	if err := j.CheckName(name); err != nil {
		return err
	}
	if info, err := stat(path); err == nil && info.IsDir() && j.LogOptions.Snapshot {
		return j.addFolder(path)
	}
	file, size, err := j.openSeekable(path)
	if err != nil {
		return err
	}
	fromStart := func() io.Reader { return sized{io.NewSectionReader(file, 0, size)} }
	c := Capture{Name: name, Reopen: func() (capture.Source, error) { return capture.NewReader(fromStart()) }}
	c.Source, err = c.Reopen()
	if errors.Is(err, capture.ErrNotCapture) {
		return j.addLog(name, file, size, err)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	for _, earlier := range j.Captures {
		if samePackets(earlier, c) {
			j.Warn(fmt.Sprintf("%s holds the same packets at the same times as %s, so it is not another peer's view; it is left out", name, earlier.Name))
			return c.Source.Close()
		}
	}
	j.Add(c)
	return nil
}

// sized tells package capture how long a file is.
type sized struct{ *io.SectionReader }

func (s sized) Len() int { return int(s.Size()) }

// isRepeat notes the path, and warns if it leads to a file that was noted before.
func (j *Job) isRepeat(path string) bool {
	info, err := stat(path)
	if err != nil {
		return false // opening it will say why
	}
	i := slices.IndexFunc(j.paths, func(earlier string) bool {
		other, err := stat(earlier)
		return err == nil && os.SameFile(info, other)
	})
	if i >= 0 {
		j.Warn(fmt.Sprintf("%s is the same file as %s, so it is read only once", path, j.paths[i]))
		return true
	}
	j.paths = append(j.paths, path)
	return false
}

func stat(path string) (fs.FileInfo, error) {
	if path == stdin {
		return os.Stdin.Stat()
	}
	return os.Stat(path)
}

// openSeekable opens a file, or what a pipe held, so that it can be read more than once.
func (j *Job) openSeekable(path string) (file *os.File, size int64, err error) {
	if err := j.KeepPipes([]string{path}); err != nil {
		return nil, 0, err
	}
	if info, err := stat(path); err == nil && j.keptPipe(info) != nil {
		kept := j.keptPipe(info)
		return kept.file, kept.size, nil
	}
	file = os.Stdin
	if path != stdin {
		if file, err = os.Open(path); err != nil {
			return nil, 0, err
		}
		j.closers = append(j.closers, file)
	}
	info, err := file.Stat()
	switch {
	case err != nil:
		return nil, 0, err
	case info.IsDir():
		return nil, 0, fmt.Errorf("%s is a folder; name the files in it", path)
	case !info.Mode().IsRegular():
		return nil, 0, fmt.Errorf("%s is a terminal or another device, not a file or a pipe", path)
	}
	return file, info.Size(), nil
}

// samePackets reports whether two captures hold the same packets at the same
// times, in whatever file formats. Different peers' differ at once.
func samePackets(a, b Capture) bool {
	var sources [2]capture.Source
	for i, c := range []Capture{a, b} {
		source, err := c.Reopen()
		if err != nil {
			return false
		}
		defer source.Close()
		sources[i] = source
	}
	const coarsestUnit = 1000 // of an ordinary file's times, in nanoseconds
	var p, q capture.Packet
	for count := 0; ; count++ {
		pEnded, qEnded := sources[0].Next(&p) != nil, sources[1].Next(&q) != nil
		if pEnded || qEnded {
			return pEnded && qEnded && count > 0
		}
		if p.Time.Sub(q.Time).Abs() >= coarsestUnit || !bytes.Equal(p.Data, q.Data) {
			return false
		}
	}
}

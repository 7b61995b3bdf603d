package capture

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"sort"
	"sync"
)

// Piece is one file of a rotated capture.
type Piece struct {
	Name   string
	Before int // the frames in the pieces before it
}

// Pieces lists the files of a rotated capture, in order. The capture goes by
// the first one's name, and its frame numbers run on through them all. A
// capture that is one file has none.
type Pieces []Piece

// Locate returns the file that holds a frame of the named capture, and the
// frame's number in that file.
func (p Pieces) Locate(name string, frame int) (string, int) {
	if p == nil {
		return name, frame
	}
	i := sort.Search(len(p), func(i int) bool { return p[i].Before >= frame })
	piece := p[max(i-1, 0)]
	return piece.Name, frame - piece.Before
}

// Cite returns "frame 7", with " of FILE" if the capture has several.
func (p Pieces) Cite(frame int) string {
	if name, frame := p.Locate("", frame); name != "" {
		return fmt.Sprintf("frame %d of %s", frame, filepath.Base(name))
	}
	return fmt.Sprintf("frame %d", frame)
}

// Names lists the files of the named capture.
func (p Pieces) Names(name string) []string {
	names := []string{name}
	for _, piece := range p[min(1, len(p)):] {
		names = append(names, piece.Name)
	}
	return names
}

// File is a capture file that can be read more than once.
type File struct {
	Name string
	Open func() (Source, error)
}

// Rotation is the files of a rotated capture.
type Rotation struct {
	Pieces Pieces
	files  []File
	size   int64
}

// Open reads the pieces as one capture.
func (r *Rotation) Open() (Source, error) {
	first, err := r.files[0].Open()
	if err != nil {
		return nil, err
	}
	return &rotated{Rotation: r, current: first}, nil
}

// rotated is a Source that reads one piece after the other.
type rotated struct {
	*Rotation
	index int

	mutex   sync.Mutex // for Status and Close
	current Source
	done    Status // of the pieces before
}

func (r *rotated) Next(p *Packet) error {
	for {
		err := r.current.Next(p)
		piece, isLast := r.Pieces[r.index], r.index == len(r.files)-1
		if err == nil {
			p.Frame += piece.Before
			if isLast || p.Frame <= r.Pieces[r.index+1].Before { // unless the file has grown
				return nil
			}
		} else if isLast || !errors.Is(err, io.EOF) {
			if damage, ok := errors.AsType[*DamageError](err); ok {
				return &DamageError{Frame: piece.Before + damage.Frame, Offset: damage.Offset, Reason: damage.Reason}
			}
			return err
		}
		if err := r.turn(); err != nil {
			return err
		}
	}
}

func (r *rotated) turn() error {
	next, err := r.files[r.index+1].Open()
	if err != nil {
		return err
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.done = r.status()
	finished := r.current
	r.current, r.index = next, r.index+1
	return finished.Close()
}

func (r *rotated) Status() Status {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.status()
}

func (r *rotated) status() Status {
	now := r.current.Status()
	// dumpcap counts drops from the start of the capture in each piece.
	return Status{Dropped: max(r.done.Dropped, now.Dropped), Read: r.done.Read + now.Read, Size: r.size}
}

func (r *rotated) Close() error {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.current.Close()
}

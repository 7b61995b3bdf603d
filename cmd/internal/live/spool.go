package live

import (
	"io"
	"os"
	"sync"
)

// segmentSize is the step in which the disk is given back.
const segmentSize = 16 << 20

// spool drains a pipe into temporary files at once, since a capturing program
// whose pipe is full loses packets.
type spool struct {
	mutex    sync.Mutex
	segments []*segment
	err      error // with which the pipe ended
	isClosed bool
}

type segment struct {
	*Scratch
	written, read int64
}

// Scratch is a temporary file that no signal leaves behind.
type Scratch struct{ *os.File }

// NewScratch creates one.
func NewScratch() (*Scratch, error) {
	file, err := os.CreateTemp("", "tickshark-")
	if err != nil {
		return nil, err
	}
	_ = os.Remove(file.Name()) // Windows refuses until Remove
	return &Scratch{file}, nil
}

// Remove closes the file and frees its space.
func (s *Scratch) Remove() {
	_ = s.Close() // nothing in it is wanted
	_ = os.Remove(s.Name())
}

// newSpool opens the pipe in the background, since that waits for its writer.
func newSpool(open func() (io.ReadCloser, error)) *spool {
	s := &spool{}
	go func() {
		pipe, err := open()
		if err == nil {
			defer pipe.Close()
			_, err = io.Copy(s, pipe)
		}
		s.mutex.Lock()
		defer s.mutex.Unlock()
		s.err = err
		if err == nil {
			s.err = io.EOF
		}
	}()
	return s
}

// Write discards what comes after close, so that the pipe's writer is not held up.
func (s *spool) Write(b []byte) (int, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.isClosed {
		return len(b), nil
	}
	if n := len(s.segments); n == 0 || s.segments[n-1].written >= segmentSize {
		file, err := NewScratch()
		if err != nil {
			return 0, err
		}
		s.segments = append(s.segments, &segment{Scratch: file})
	}
	last := s.segments[len(s.segments)-1]
	n, err := last.Write(b)
	last.written += int64(n)
	return n, err
}

func (s *spool) poll(b []byte) (int, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for len(s.segments) > 1 && s.segments[0].read == s.segments[0].written {
		s.segments[0].Remove()
		s.segments = s.segments[1:]
	}
	if len(s.segments) == 0 || s.segments[0].read == s.segments[0].written {
		return 0, s.err
	}
	first := s.segments[0]
	n, err := first.ReadAt(b[:min(int64(len(b)), first.written-first.read)], first.read)
	first.read += int64(n)
	return n, err
}

func (*spool) turn() (string, error) { return "", nil }

func (s *spool) close() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, segment := range s.segments {
		segment.Remove()
	}
	s.segments, s.isClosed = nil, true
}

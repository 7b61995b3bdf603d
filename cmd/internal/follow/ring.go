package follow

import (
	"errors"
	"io"
	"math"
	"time"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/cmd/internal/live"
)

// A ring keeps ringParts whole parts and the one being written: five to six
// minutes, unless they would take more than about 400 MB.
const (
	ringParts = 5
	partTime  = time.Minute
	partBytes = 64 << 20
)

// ring keeps a capture's latest packets in temporary files.
type ring struct {
	parts  []*part
	writer *capture.Writer
}

type part struct {
	file   *live.Scratch
	before int // frames
	began  capture.Time
	bytes  int
}

// add reports whether the oldest part was given up.
func (r *ring) add(p *capture.Packet) (hasForgotten bool, err error) {
	if n := len(r.parts); n == 0 || p.Time.Sub(r.parts[n-1].began).Abs() >= partTime || r.parts[n-1].bytes >= partBytes {
		if err := r.beginPart(p); err != nil {
			return false, err
		}
	}
	hasForgotten = len(r.parts) > ringParts+1
	if hasForgotten {
		r.parts[0].file.Remove()
		r.parts = r.parts[1:]
	}
	r.parts[len(r.parts)-1].bytes += len(p.Data)
	return hasForgotten, r.writer.Write(p)
}

func (r *ring) beginPart(first *capture.Packet) error {
	if err := r.flush(); err != nil {
		return err
	}
	file, err := live.NewScratch()
	if err != nil {
		return err
	}
	r.parts, r.writer = append(r.parts, &part{file: file, before: first.Frame - 1, began: first.Time}), capture.NewWriter(file)
	return nil
}

func (r *ring) flush() error {
	if r.writer == nil {
		return nil
	}
	return r.writer.Flush()
}

func (r *ring) firstFrame() int { return r.parts[0].before + 1 }

// open reads the packets that are kept, under their frame numbers.
func (r *ring) open() (capture.Source, error) { return &ringSource{parts: r.parts}, r.flush() }

func (r *ring) close() {
	for _, p := range r.parts {
		p.file.Remove()
	}
}

type ringSource struct {
	parts   []*part
	current capture.Source // of the first part
}

func (s *ringSource) Next(p *capture.Packet) (err error) {
	for ; len(s.parts) > 0; s.parts, s.current = s.parts[1:], nil {
		if s.current == nil {
			if s.current, err = capture.NewReader(io.NewSectionReader(s.parts[0].file, 0, math.MaxInt64)); err != nil {
				return err
			}
		}
		if err := s.current.Next(p); !errors.Is(err, io.EOF) {
			p.Frame += s.parts[0].before
			return err
		}
	}
	return io.EOF
}

func (*ringSource) Status() capture.Status { return capture.Status{} }
func (*ringSource) Close() error           { return nil }

package board

import (
	"bytes"
	"errors"
	"slices"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/wire"
)

// maxUnaligned bounds the bytes that wait for their frames' start to be found.
const maxUnaligned = 16 << 10

// sink takes what a stream finds. Each place is the packet that completed it.
type sink interface {
	frame(at dissect.Place, frame Frame, data []byte, e encoding)
	malformed(at dissect.Place, err error)
	skipped(at dissect.Place, bytes int)
}

// stream cuts one direction of a TCP connection into frames.
type stream struct {
	sink     sink
	encoding encoding // auto until the bytes have shown it
	data     []byte
	segments []segment // that data came in
	// isLost means that data need not begin with a frame. The next search is
	// due when it has grown to searchAt bytes.
	isLost   bool
	searchAt int
	last     Frame // the latest one
}

type segment struct {
	dissect.Place
	end int // in the stream's data
}

func (s *stream) write(p *dissect.Packet) {
	if p.Gap {
		s.flush()
		s.isLost, s.searchAt = true, 0
	}
	if len(p.Data) == 0 {
		return
	}
	s.data = append(s.data, p.Data...)
	s.segments = append(s.segments, segment{p.Place, len(s.data)})
	if s.isLost && len(s.data) >= s.searchAt {
		isFull := len(s.data) >= maxUnaligned
		if !s.realign(isFull) && isFull {
			s.skip(len(s.data) - maxUnaligned/2)
		}
		// Each search reads all that waits, so they thin out as it grows.
		s.searchAt = min(len(s.data)+len(s.data)/8+Size, maxUnaligned)
	}
	s.cutFrames()
}

// flush makes the best of the bytes that wait, since none will follow them.
func (s *stream) flush() {
	if s.isLost && s.realign(true) {
		s.cutFrames()
	}
	s.skip(len(s.data))
}

func (s *stream) cutFrames() {
	offset := 0
	for !s.isLost && offset < len(s.data) {
		rest := s.data[offset:]
		e := s.encoding
		if e == auto {
			e = chooseEncoding(rest)
			if e == auto {
				break
			}
			// Without a zero byte, a frame reads the same either way.
			if e == runLength || bytes.IndexByte(rest[:rawSize], 0) >= 0 {
				s.encoding = e
			}
		}
		var frame Frame
		size, err := frame.read(rest, e)
		if err != nil {
			s.sink.malformed(s.placeOf(len(s.data)), err)
			s.isLost, s.searchAt = true, 0
			bad, _ := errors.AsType[*wire.Error](err)
			offset += bad.Offset + 1 // past the run
		}
		if size == 0 {
			break
		}
		offset += size
		s.last = frame
		s.sink.frame(s.placeOf(offset), frame, rest[:size], e)
	}
	s.drop(offset)
}

// chooseEncoding takes the reading under which the frame at the start of data
// has fewer faulty cells. It returns auto if it needs more bytes.
func chooseEncoding(data []byte) encoding {
	var coded Frame
	if size, _ := coded.read(data, runLength); size > 0 {
		var plain [rawSize]byte
		var uncoded Frame
		copy(plain[:], data[:size])
		uncoded.fill(plain[:])
		if takeCensus(&coded).faults() < takeCensus(&uncoded).faults() {
			return runLength
		}
	} else if len(data) < 2*rawSize && bytes.IndexByte(data, 0) >= 0 && !looksLikeCells(data, raw) && looksLikeCells(data, runLength) {
		return auto // coding can make a frame longer than it is raw
	}
	if len(data) < rawSize {
		return auto
	}
	return raw
}

// placeOf returns the packet that brought the first size bytes of data to an end.
func (s *stream) placeOf(size int) dissect.Place {
	i, _ := slices.BinarySearchFunc(s.segments, size, func(g segment, size int) int { return g.end - size })
	return s.segments[i].Place
}

func (s *stream) skip(size int) {
	if size > 0 {
		s.sink.skipped(s.placeOf(size), size)
		s.drop(size)
	}
}

func (s *stream) drop(size int) {
	if size == 0 {
		return
	}
	s.data = slices.Delete(s.data, 0, size)
	s.segments = slices.DeleteFunc(s.segments, func(g segment) bool { return g.end <= size })
	for i := range s.segments {
		s.segments[i].end -= size
	}
}

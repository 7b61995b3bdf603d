package capture

import (
	"encoding/binary"
	"errors"
	"io"
	"math/bits"
)

var (
	be = binary.BigEndian
	le = binary.LittleEndian
)

// windowSize is small enough to stay in the processor's cache.
const windowSize = 128 << 10

// window shows the next bytes of a reader without copying them. Unlike a
// bufio.Reader it grows to fit a record, and its fast path is a few
// instructions.
type window struct {
	reader     io.Reader
	buffer     []byte
	start, end int   // the unread bytes
	base       int64 // the input offset of buffer[0]
	err        error
}

// peek returns the next n bytes, which are valid until the next peek. The
// error is io.EOF only if no byte at all is left. The caller bounds n.
func (w *window) peek(n int) ([]byte, error) {
	if w.end-w.start < n {
		if err := w.fill(n); err != nil {
			return nil, err
		}
	}
	return w.buffer[w.start : w.start+n : w.start+n], nil
}

// unread returns what peek can show without reading.
func (w *window) unread() []byte { return w.buffer[w.start:w.end] }

// skip consumes bytes that peek has shown.
func (w *window) skip(n int) { w.start += n }

func (w *window) offset() int64 { return w.base + int64(w.start) }

func (w *window) isEmpty() bool { return w.start == w.end }

func (w *window) fill(n int) error {
	unread := w.unread()
	if n > len(w.buffer) {
		w.buffer = make([]byte, max(n, windowSize))
	}
	w.base += int64(w.start)
	w.start, w.end = 0, copy(w.buffer, unread)
	for w.end < n && w.err == nil {
		read, err := w.reader.Read(w.buffer[w.end:])
		if errors.Is(err, ErrIdle) {
			return err
		}
		w.end += read
		w.err = err
	}
	switch {
	case w.end >= n:
		return nil
	case w.end > 0 && errors.Is(w.err, io.EOF):
		return io.ErrUnexpectedEOF
	}
	return w.err
}

// byteOrder is a binary.ByteOrder whose methods are inlined.
type byteOrder struct{ isBig bool }

func (o byteOrder) uint16(b []byte) uint16 {
	if o.isBig {
		return be.Uint16(b)
	}
	return le.Uint16(b)
}

func (o byteOrder) uint32(b []byte) uint32 {
	if o.isBig {
		return be.Uint32(b)
	}
	return le.Uint32(b)
}

// pair reads two uint32.
func (o byteOrder) pair(b []byte) (first, second uint32) {
	both := le.Uint64(b)
	if o.isBig {
		return bits.ReverseBytes32(uint32(both)), bits.ReverseBytes32(uint32(both >> 32))
	}
	return uint32(both), uint32(both >> 32)
}

func (o byteOrder) uint64(b []byte) uint64 {
	if o.isBig {
		return be.Uint64(b)
	}
	return le.Uint64(b)
}

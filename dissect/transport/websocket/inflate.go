package websocket

import (
	"bytes"
	"compress/flate"
	"errors"
	"io"
	"slices"

	"github.com/tickshark/tickshark/dissect/transport"
)

const (
	window = 32 << 10
	// maxStreams bounds the directions that keep a decompressor running. The
	// others load their history into a shared one for each message.
	maxStreams = 256
)

var (
	flushMarker = []byte{0, 0, 0xff, 0xff} // which the sender took off
	finalBlock  = []byte{1, 0, 0, 0xff, 0xff}
	errTooLarge = errors.New("too large")
)

// history is what one direction's messages may refer to.
type history struct {
	data   []byte // only the last window of it counts
	hasGap bool
	// stream has read all of data if isCurrent.
	stream    io.Reader
	isCurrent bool
}

func (h *history) add(message []byte) {
	message = message[max(0, len(message)-window):]
	if len(h.data)+len(message) > window+window/4 {
		h.data = h.data[:copy(h.data, h.data[len(h.data)+len(message)-window:])]
	}
	h.data = append(h.data, message...)
}

// forget leaves only what comes from now on. A message that refers to more
// then fails, and so is never wrong.
func (h *history) forget() { h.data, h.hasGap, h.isCurrent = h.data[:0], true, false }

// inflater expands messages, which are valid until its next call.
type inflater struct {
	in, out []byte
	source  bytes.Reader
	shared  io.Reader
	streams int       // that exist
	idle    []history // of directions that have ended, for their memory
}

// inflate expands a message that stands alone, or after the history.
func (f *inflater) inflate(compressed, history []byte) ([]byte, error) {
	f.in = append(append(append(f.in[:0], compressed...), flushMarker...), finalBlock...)
	f.source.Reset(f.in)
	f.shared = f.restart(f.shared, history)
	err := f.drain(f.shared, func() bool { return false })
	if errors.Is(err, io.EOF) {
		return f.out, nil
	}
	return nil, err
}

// follow expands a message and adds it to the history.
func (f *inflater) follow(compressed []byte, h *history) (message []byte, err error) {
	h.isCurrent = f.resume(compressed, h)
	if !h.isCurrent {
		if _, err := f.inflate(compressed, h.data); err != nil {
			return nil, err
		}
	}
	h.add(f.out)
	return f.out, nil
}

// resume is the quick way: the direction's own decompressor stops at the flush
// marker, having read no byte too many. It fails on a final block or no output.
func (f *inflater) resume(compressed []byte, h *history) bool {
	if h.stream == nil && len(f.idle) > 0 {
		old := f.idle[len(f.idle)-1]
		h.stream, h.data, f.idle = old.stream, append(old.data[:0], h.data...), f.idle[:len(f.idle)-1]
	}
	if h.stream == nil {
		if f.streams == maxStreams {
			return false
		}
		f.streams++
	}
	if !h.isCurrent {
		h.stream = f.restart(h.stream, h.data)
	}
	f.in = append(append(f.in[:0], compressed...), flushMarker...)
	f.source.Reset(f.in)
	return f.drain(h.stream, func() bool { return f.source.Len() == 0 }) == nil
}

// release takes back the decompressor of a direction that has ended.
func (f *inflater) release(h *history) {
	if h.stream != nil {
		f.idle, *h = append(f.idle, *h), history{}
	}
}

func (f *inflater) restart(r io.Reader, history []byte) io.Reader {
	if r == nil {
		return flate.NewReaderDict(&f.source, history)
	}
	_ = r.(flate.Resetter).Reset(&f.source, history) // it never fails
	return r
}

// drain reads into out. Each read has room for all that the decompressor holds.
func (f *inflater) drain(r io.Reader, isDone func() bool) error {
	for f.out = f.out[:0]; ; {
		f.out = slices.Grow(f.out, window)
		n, err := r.Read(f.out[len(f.out):cap(f.out)])
		f.out = f.out[:len(f.out)+n]
		if len(f.out) > transport.MaxMessage {
			return errTooLarge
		}
		if err != nil || isDone() {
			return err
		}
	}
}

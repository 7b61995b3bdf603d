package websocket

import (
	"bytes"
	"errors"
	"io"
	"slices"

	"github.com/klauspost/compress/flate"

	"github.com/tickshark/tickshark/dissect/transport"
)

const window = 32 << 10

// deflateEnd is the flush marker that the sender took off, and an empty final block.
var deflateEnd = []byte{0, 0, 0xff, 0xff, 1, 0, 0, 0xff, 0xff}

var errTooLarge = errors.New("too large")

// inflater expands messages.
type inflater struct {
	in     []byte
	source bytes.Reader
	reader io.Reader
	out    []byte
}

// inflate returns a message that is valid until the next call. It fails if the
// message refers to more history than it is given, and so is never wrong for
// lack of the history's start.
func (f *inflater) inflate(compressed, history []byte) ([]byte, error) {
	f.in = append(append(f.in[:0], compressed...), deflateEnd...)
	f.source.Reset(f.in)
	if f.reader == nil {
		f.reader = flate.NewReader(&f.source)
	}
	if err := f.reader.(flate.Resetter).Reset(&f.source, history); err != nil {
		return nil, err
	}
	for f.out = f.out[:0]; len(f.out) <= transport.MaxMessage; {
		f.out = slices.Grow(f.out, window)
		n, err := f.reader.Read(f.out[len(f.out):cap(f.out)])
		f.out = f.out[:len(f.out)+n]
		if errors.Is(err, io.EOF) && len(f.out) <= transport.MaxMessage {
			return f.out, nil
		}
		if err != nil {
			return nil, err
		}
	}
	return nil, errTooLarge
}

// remember returns the history with a message added. Only its last window counts.
func remember(history, message []byte) []byte {
	message = message[max(0, len(message)-window):]
	if len(history)+len(message) > window+window/4 {
		history = history[:copy(history, history[len(history)+len(message)-window:])]
	}
	return append(history, message...)
}

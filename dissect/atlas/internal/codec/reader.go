package codec

import (
	"bytes"
	"slices"
	"sync"

	"github.com/tickshark/tickshark/dissect/value"
)

const (
	// retrace is how far before a failure the search for a message starts, since
	// a false start may have run into the next true one. Bounding it keeps the
	// search linear.
	retrace = 64
	// idleMemory is what a Reader may keep between messages.
	idleMemory = 2 << 20
)

// Event is what a Reader has come to.
type Event uint8

// The events.
const (
	NeedMore Event = iota
	Found          // a message
	Failed         // bytes that are no message; the Reader is now searching
)

// Reader reads the messages of one direction of a connection.
type Reader struct {
	parser
	buffer   []byte
	start    int  // of the message being read, in buffer
	isDone   bool // the parser holds a message that has been handed out
	isAdrift bool // the bytes before the next opener mean nothing
	dropped  int  // bytes of the stream before buffer
}

var closedReaders = sync.Pool{New: func() any { return new(Reader) }}

// NewReader returns a Reader. With hide, it masks passwords.
func NewReader(c Codec, hide bool) *Reader {
	r := closedReaders.Get().(*Reader)
	r.codec, r.hide = c, hide
	return r
}

// Close ends the life of the Reader and its message, and leaves its memory to a
// later one. It need not be called.
func (r *Reader) Close() {
	if r.Memory() > idleMemory {
		return
	}
	r.reset()
	*r = Reader{buffer: r.buffer[:0], parser: parser{tree: r.tree, open: r.open}}
	closedReaders.Put(r)
}

// Parse reads one whole message in place of a stream. If the Reader masks
// passwords it does so in data too, but does not write to what is masked already.
func (r *Reader) Parse(data []byte) (*value.Value, error) {
	r.reset()
	r.data = data
	switch r.run() {
	case complete:
		return r.tree.Newest(0), nil
	case failed:
		err := r.err
		return nil, &err
	}
	return nil, &Error{Offset: r.pos, Reason: "no whole message"}
}

// NewRulesReader returns a Reader of definitions in XML.
func NewRulesReader() *Reader { return &Reader{parser: parser{codec: XML, isLenient: true}} }

// Codec returns what is being read.
func (r *Reader) Codec() Codec { return r.codec }

// Feed takes a copy of the next bytes. Call Next until it returns NeedMore.
func (r *Reader) Feed(data []byte) {
	if unread := r.buffer[r.start:]; len(unread) == 0 || len(data) > cap(r.buffer)-len(r.buffer) {
		// The tree points into the bytes that move, so their message starts over.
		// Room for as many again keeps the cost of that linear.
		r.buffer = slices.Grow(append(r.buffer[:0], unread...), len(unread)+len(data))
		r.dropped, r.start = r.dropped+r.start, 0
		r.reset()
	}
	r.buffer = append(r.buffer, data...)
}

// Next reads on. It ends the life of the previous message.
func (r *Reader) Next() Event {
	if r.isDone {
		r.isDone = false
		r.pass(r.pos)
	}
	for {
		if r.isAdrift {
			i := bytes.IndexByte(r.buffer[r.start:], grammars[r.codec].opener)
			r.isAdrift = i < 0
			if r.isAdrift {
				i = r.Unread()
			}
			r.pass(i)
		}
		r.data = r.buffer[r.start:]
		switch r.run() {
		case filler:
			r.pass(r.pos)
		case complete:
			r.isDone = true
			return Found
		case failed:
			r.err.Start = r.Offset()
			r.pass(max(1, r.pos-retrace))
			r.wary, r.isAdrift = true, true
			return Failed
		default:
			return NeedMore
		}
	}
}

func (r *Reader) pass(count int) {
	r.start += count
	r.reset()
	if r.Memory() > idleMemory && r.Unread() < idleMemory/8 {
		r.Shrink()
	}
}

// Shrink frees all but the unread bytes, which will be parsed again.
func (r *Reader) Shrink() {
	r.buffer, r.dropped, r.start = bytes.Clone(r.buffer[r.start:]), r.dropped+r.start, 0
	r.parser = parser{codec: r.codec, hide: r.hide, wary: r.wary, isLenient: r.isLenient, err: r.err}
}

// Message returns the bytes and the map of the message that Next has found.
func (r *Reader) Message() ([]byte, *value.Value) { return r.data[:r.pos], r.tree.Newest(0) }

// Misreading says how the C++ receiver would misread that message.
func (r *Reader) Misreading() Misreading { return r.misread }

// Err says why Next has failed.
func (r *Reader) Err() Error { return r.err }

// Offset returns how many bytes of the stream came before the current message.
func (r *Reader) Offset() int { return r.dropped + r.start }

// Unread returns how many bytes wait for the rest of their message.
func (r *Reader) Unread() int { return len(r.buffer) - r.start }

// Memory returns about how many bytes the Reader holds.
func (r *Reader) Memory() int {
	return cap(r.buffer) + r.tree.Memory()
}

// Search gives up the unread bytes, and looks for messages in what follows. It
// finds nested maps too: the caller must judge which are messages.
func (r *Reader) Search() {
	r.pass(r.Unread())
	r.isDone, r.wary = false, true
}

// Searching reports whether the Reader has lost its place in the stream.
func (r *Reader) Searching() bool { return r.wary }

// SetSearching starts or ends a search without moving.
func (r *Reader) SetSearching(on bool) { r.wary = on }

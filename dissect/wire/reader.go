// Package wire reads binary messages with bounds checks.
//
// One parse function serves both the decoder and the display: on a plain
// Reader it allocates nothing, and on a tracing one it also builds the fields.
// [Protocol] makes a whole protocol of such a function.
package wire

import (
	"bytes"
	"fmt"

	"github.com/tickshark/tickshark/dissect"
)

// Order is a byte order.
type Order bool

// The byte orders.
const (
	BigEndian    Order = false
	LittleEndian Order = true
)

// Error says where and why a message does not parse.
type Error struct {
	Offset int
	Reason string
}

func (e *Error) Error() string { return fmt.Sprintf("at offset %d: %s", e.Offset, e.Reason) }

// Errorf returns an *Error.
func Errorf(offset int, format string, args ...any) error {
	return &Error{Offset: offset, Reason: fmt.Sprintf(format, args...)}
}

// Reader reads named values. After the first failure every read returns zero.
type Reader struct {
	data    []byte
	offset  int
	order   Order
	isQuiet bool
	err     error
	needed  int             // the length that the data lacked, if that is the failure
	open    []dissect.Field // the root and the unfinished groups; nil unless tracing
}

// New returns a Reader that builds no fields.
func New(data []byte, order Order) Reader { return Reader{data: data, order: order} }

// Quiet returns a Reader whose failures give no reason, and so cost little. It
// is for asking whether bytes parse at all.
func Quiet(data []byte, order Order) Reader { return Reader{data: data, order: order, isQuiet: true} }

var errQuiet = &Error{Reason: "the message does not parse"}

// Trace returns a Reader that builds a field for everything read.
func Trace(data []byte, order Order) Reader {
	const usualFields = 8
	return Reader{data: data, order: order, open: []dissect.Field{{Children: make([]dissect.Field, 0, usualFields)}}}
}

// Tracing reports whether fields are being built. Work that only they need
// belongs behind it.
func (r *Reader) Tracing() bool { return r.open != nil }

// Offset returns the number of bytes read.
func (r *Reader) Offset() int { return r.offset }

// Remaining returns the number of bytes left.
func (r *Reader) Remaining() int { return len(r.data) - r.offset }

// Err returns the first failure.
func (r *Reader) Err() error { return r.err }

// Failf records a failure at the current offset, unless there is one already.
func (r *Reader) Failf(format string, args ...any) { _ = r.FailAtf(r.offset, format, args...) }

// FailAtf is Failf for another offset. It returns the first failure.
func (r *Reader) FailAtf(offset int, format string, args ...any) error {
	switch {
	case r.err != nil:
	case r.isQuiet:
		r.err = errQuiet
	default:
		r.err = Errorf(offset, format, args...)
	}
	return r.err
}

// Finish fails if bytes are left over, and returns the first failure.
func (r *Reader) Finish() error {
	if r.err == nil && r.Remaining() > 0 {
		r.Failf("%d bytes follow the end of the message", r.Remaining())
	}
	return r.err
}

func (r *Reader) take(name string, size int) ([]byte, bool) {
	if r.err != nil {
		return nil, false
	}
	if size < 0 || size > r.Remaining() {
		if name == "" {
			name = "an item"
		}
		r.Failf("%s needs %d bytes, and %d are left", name, size, r.Remaining())
		r.needed = r.offset + size
		return nil, false
	}
	r.offset += size
	return r.data[r.offset-size : r.offset], true
}

func (r *Reader) number(name string, size int) (value uint64, ok bool) {
	raw, ok := r.take(name, size)
	for i, b := range raw {
		if r.order == BigEndian {
			value = value<<8 | uint64(b)
		} else {
			value |= uint64(b) << (8 * i)
		}
	}
	return value, ok
}

// Uint reads an unsigned number of 1 to 8 bytes.
func (r *Reader) Uint(name string, size int) uint64 {
	value, ok := r.number(name, size)
	if ok && r.Tracing() {
		r.addRead(name, value, size)
	}
	return value
}

// Int reads a two's complement number of 1 to 8 bytes.
func (r *Reader) Int(name string, size int) int64 {
	raw, ok := r.number(name, size)
	unused := 64 - 8*size
	value := int64(raw) << unused >> unused
	if ok && r.Tracing() {
		r.addRead(name, value, size)
	}
	return value
}

// U8 reads one byte.
func (r *Reader) U8(name string) uint8 { return uint8(r.Uint(name, 1)) }

// U16 reads an unsigned number of two bytes.
func (r *Reader) U16(name string) uint16 { return uint16(r.Uint(name, 2)) }

// U32 reads an unsigned number of four bytes.
func (r *Reader) U32(name string) uint32 { return uint32(r.Uint(name, 4)) }

// Bytes reads raw bytes. The result is part of the message.
func (r *Reader) Bytes(name string, size int) []byte {
	raw, ok := r.take(name, size)
	if ok && r.Tracing() {
		r.addRead(name, raw, size)
	}
	return raw
}

// Text is Bytes for a field that is shown as text.
func (r *Reader) Text(name string, size int) []byte {
	raw, ok := r.take(name, size)
	if ok && r.Tracing() {
		r.addRead(name, string(raw), size)
	}
	return raw
}

// CString reads text up to a zero byte, and that byte.
func (r *Reader) CString(name string) []byte {
	size := bytes.IndexByte(r.data[r.offset:], 0)
	if size < 0 && r.err == nil {
		r.Failf("%s has no closing zero byte", name)
		r.needed = len(r.data) + 1
	}
	raw, ok := r.take(name, size+1)
	if !ok {
		return nil
	}
	if r.Tracing() {
		r.addRead(name, string(raw[:size]), size+1)
	}
	return raw[:size]
}

func (r *Reader) addRead(name string, value any, size int) {
	r.Add(dissect.Field{Name: name, Value: value, Offset: 8 * (r.offset - size), Bits: 8 * size})
}

// Add appends a field that the caller made. Call it only when tracing.
func (r *Reader) Add(field dissect.Field) {
	parent := &r.open[len(r.open)-1]
	parent.Children = append(parent.Children, field)
}

// Last returns the field just read, to give it a note, flags or another
// value. Call it only when tracing. After a failure it returns a spare field.
func (r *Reader) Last() *dissect.Field {
	siblings := r.open[len(r.open)-1].Children
	if r.err != nil || len(siblings) == 0 {
		return new(dissect.Field)
	}
	return &siblings[len(siblings)-1]
}

// Begin opens a Group or a List that holds what is read until End.
func (r *Reader) Begin(name string, form dissect.Form) {
	if r.Tracing() {
		r.open = append(r.open, dissect.Field{Name: name, Form: form, Offset: 8 * r.offset})
	}
}

// End closes what Begin opened.
func (r *Reader) End() {
	if r.Tracing() {
		group := r.open[len(r.open)-1]
		group.Bits = 8*r.offset - group.Offset
		r.open = r.open[:len(r.open)-1]
		r.Add(group)
	}
}

// Fields returns what a tracing Reader has read.
func (r *Reader) Fields() []dissect.Field { return r.open[0].Children }

// Flags returns the named bits of a number that was just read, least
// significant first, as children for its field.
func Flags(field *dissect.Field, value uint64, order Order, names ...string) []dissect.Field {
	flags := make([]dissect.Field, 0, len(names))
	for bit, name := range names {
		offset := field.Bits - 1 - bit
		if order == LittleEndian {
			offset = bit/8*8 + 7 - bit%8
		}
		flags = append(flags, dissect.Field{Name: name, Value: value>>bit&1 == 1, Offset: field.Offset + offset, Bits: 1})
	}
	return flags
}

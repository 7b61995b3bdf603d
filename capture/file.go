package capture

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync/atomic"
)

// ErrNotCapture is wrapped by the error for input that is neither pcap nor
// pcapng, compressed or not.
var ErrNotCapture = errors.New("not a pcap or pcapng capture")

// DamageError is returned by [Source.Next] where a file is cut short or has a
// bad record. Every packet before that place has been delivered.
type DamageError struct {
	Frame  int   // the last one that was read; 0 if none was
	Offset int64 // of the bad record, after decompression
	Reason string
}

func (e *DamageError) Error() string { return e.In(nil) }

// In is Error for a capture that may have been rotated.
func (e *DamageError) In(pieces Pieces) string {
	if e.Frame == 0 {
		return fmt.Sprintf("%s (at byte %d, before the first packet)", e.Reason, e.Offset)
	}
	return fmt.Sprintf("%s (at byte %d); everything up to %s was read", e.Reason, e.Offset, pieces.Cite(e.Frame))
}

// badRecord is what a format finds wrong; file adds the place.
type badRecord string

func (b badRecord) Error() string { return string(b) }

func badRecordf(format string, args ...any) error { return badRecord(fmt.Sprintf(format, args...)) }

// format reads the records of one file format. The readers of gopacket/pcapgo
// refuse ordinary files, such as one whose packets exceed its stated snap length.
type format interface {
	// next fills in the packet, with Frame counted on from the value it has.
	// After ErrIdle it can be called again.
	next(*Packet) error
}

// file is a Source that reads a file or a pipe.
type file struct {
	in      window
	format  format
	pipe    *pipe // nil unless the input can block
	closer  io.Closer
	size    int64
	counter countingReader
	dropped atomic.Int64

	frame int
	time  Time
	ended error
}

// Open opens a capture file or a named pipe; "-" is standard input. It reads
// what [NewReader] reads.
func Open(path string) (Source, error) {
	if path == "-" {
		source, err := NewReader(os.Stdin)
		if err != nil {
			return nil, fmt.Errorf("standard input: %w", err)
		}
		return source, nil
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	source, err := newFile(f)
	if err != nil {
		f.Close()
		if !isSystemError(err) {
			err = fmt.Errorf("%s: %w", path, err)
		}
		return nil, err
	}
	source.closer = f
	return source, nil
}

// NewReader reads pcap or pcapng, plain or compressed with gzip, zstd or lz4.
// It waits for the file header. Closing the Source does not close r.
//
// Next returns [ErrIdle] only if r is a pipe, a terminal or a network
// connection.
func NewReader(r io.Reader) (Source, error) {
	source, err := newFile(r)
	if err != nil {
		return nil, err
	}
	return source, nil
}

func newFile(r io.Reader) (*file, error) {
	f := &file{size: sizeOf(r)}
	f.counter.reader = r
	plain, err := Decompress(&f.counter)
	if err == nil {
		f.in.reader = plain
		f.format, err = f.readHeader()
	}
	if why := f.whyForeign(err); why != "" {
		return nil, fmt.Errorf("%w: %s", errForeign, why)
	}
	switch {
	case err == nil:
	case isSystemError(err) || errors.Is(err, ErrNotCapture):
		return nil, err
	case errors.Is(err, io.EOF):
		return nil, fmt.Errorf("%w: it is empty", ErrNotCapture)
	case errors.Is(err, io.ErrUnexpectedEOF):
		return nil, fmt.Errorf("%w: it ends before a file header is complete", ErrNotCapture)
	default:
		return nil, fmt.Errorf("%w: %w", ErrNotCapture, err)
	}
	if canBlock(r) {
		f.pipe = newPipe(plain)
		f.in.reader = f.pipe
	}
	return f, nil
}

// whyForeign takes the outcome of reading the header.
func (f *file) whyForeign(err error) string {
	start := f.in.buffer[:f.in.end]
	if errors.Is(err, ErrNotCapture) {
		return whyForeign(start)
	}
	if err == nil && wentThroughTerminal(start) {
		return viaTTY
	}
	return ""
}

func (f *file) readHeader() (format, error) {
	magic, err := f.in.peek(4)
	if err != nil {
		return nil, err
	}
	if be.Uint32(magic) == sectionBlock {
		return newPcapngReader(&f.in, &f.dropped)
	}
	return newPcapReader(&f.in)
}

func (f *file) Next(p *Packet) error {
	if f.ended != nil {
		return f.ended
	}
	p.Frame, p.Time, p.Direction, p.Interface, p.Peer = f.frame, f.time, UnknownDirection, 0, 0
	p.Secrets, p.IsRedacted = nil, false
	err := f.format.next(p)
	f.frame = p.Frame
	if err != nil {
		return f.stopped(p, err)
	}
	f.time = p.Time
	if p.Direction == UnknownDirection && p.Link != linkEthernet {
		p.Direction = linkDirection(p)
	}
	return nil
}

// stopped turns the reason why no packet came into the error of Next.
func (f *file) stopped(p *Packet, err error) error {
	if errors.Is(err, ErrIdle) {
		*p = Packet{Time: f.time}
		// A pause inside a record is a slow writer, not a silent network.
		if f.frame > 0 && f.in.isEmpty() {
			p.Time = f.time.Add(f.pipe.silence)
		}
		return ErrIdle
	}
	damage := &DamageError{Frame: f.frame, Offset: f.in.offset()}
	bad, isBad := errors.AsType[badRecord](err)
	switch {
	case errors.Is(err, os.ErrClosed):
		f.ended = io.EOF
	case errors.Is(err, io.ErrUnexpectedEOF):
		damage.Reason, f.ended = "the file is cut short", damage
	case isBad && hasOnlyCRLF(f.in.buffer[:f.in.end]):
		damage.Reason, f.ended = "the file is damaged, as if "+viaTTY, damage
	case isBad:
		damage.Reason, f.ended = "the file is damaged: "+string(bad), damage
	case errors.Is(err, io.EOF) || f.counter.failed.Load():
		f.ended = err
	default:
		damage.Reason, f.ended = "the compressed data is damaged: "+err.Error(), damage
	}
	return f.ended
}

func (f *file) Status() Status {
	return Status{Dropped: int(f.dropped.Load()), Read: f.counter.count.Load(), Size: f.size}
}

func (f *file) Close() error {
	if f.pipe != nil {
		f.pipe.stop()
	}
	if f.closer != nil {
		return f.closer.Close()
	}
	return nil
}

// isSystemError reports whether the operating system refused, as for a folder.
// Such an error already names the file.
func isSystemError(err error) bool {
	_, ok := errors.AsType[*fs.PathError](err)
	return ok
}

func sizeOf(r io.Reader) int64 {
	switch r := r.(type) {
	case fs.File:
		if info, err := r.Stat(); err == nil && info.Mode().IsRegular() {
			return info.Size()
		}
	case interface{ Len() int }:
		return int64(r.Len())
	}
	return 0
}

type countingReader struct {
	reader io.Reader
	count  atomic.Int64
	failed atomic.Bool // tells a failing disk from a decompressor's complaint
}

func (c *countingReader) Read(b []byte) (int, error) {
	n, err := c.reader.Read(b)
	c.count.Add(int64(n))
	if err != nil && !errors.Is(err, io.EOF) {
		c.failed.Store(true)
	}
	return n, err
}

// Package live reads captures and logs that are still being written: pipes,
// growing files and rotating ones. Each is read in the background, so that none
// waits for another, and what its reader is not ready for stays on disk.
package live

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect/ticklog"
)

const (
	// lookEvery is how often a source that has run dry is asked again.
	lookEvery = 25 * time.Millisecond
	stdin     = "-"
)

// Kind is what an Input holds.
type Kind int32

// An Input is Unknown until its first bytes have come.
const (
	Unknown Kind = iota
	Capture
	Log
)

// Batch is the next part of an Input: packets, or text with its records.
type Batch struct {
	Packets []capture.Packet // their frames run on through a rotation
	// Piece, if set, is the file of a rotation that begins with this batch.
	Piece *capture.Piece

	Text  []byte
	Heads []ticklog.Head // of records that are whole in the text so far
	// IsNumbered means that the records have no tick but their place.
	IsNumbered bool
	// Hint says why what has come so far is no log.
	Hint error

	data []byte // of the packets
}

// Input is one source that is being read.
type Input struct {
	Name, Path string
	// Batches is closed at the end. Err then says why, unless all was read.
	Batches <-chan *Batch
	Err     error

	batches chan *Batch
	spare   chan *Batch
	pending *Batch
	wake    chan<- struct{}
	from    supply
	kind    atomic.Int32
	dropped atomic.Int64

	isDraining atomic.Bool
	closed     chan struct{}
	close      func()
}

// supply is the bytes of a source, which come in one or more pieces.
type supply interface {
	// poll reads what is there, which may be nothing. io.EOF ends a piece.
	poll([]byte) (int, error)
	// turn goes on to the next piece, and returns its name, or "" if there is none.
	turn() (string, error)
	close()
}

// Open begins to read a pipe or a file. Without log options it takes only a
// capture. wake, which may be nil, is signalled whenever there is news.
func Open(name, path string, logs *ticklog.Options, wake chan<- struct{}) (*Input, error) {
	from, err := supplyOf(path)
	if err != nil {
		return nil, err
	}
	const waiting = 4 // batches
	in := &Input{Name: name, Path: path, wake: wake, from: from, pending: &Batch{}, closed: make(chan struct{})}
	in.batches, in.spare = make(chan *Batch, waiting), make(chan *Batch, waiting)
	in.Batches, in.close = in.batches, sync.OnceFunc(func() { close(in.closed) })
	go func() {
		defer in.signal()
		defer close(in.batches)
		defer from.close()
		if err := in.read(logs); err != nil {
			in.Err = fmt.Errorf("%s: %w", name, err)
		}
		in.flush()
	}()
	return in, nil
}

func supplyOf(path string) (supply, error) {
	if path == stdin {
		return newSpool(func() (io.ReadCloser, error) { return io.NopCloser(os.Stdin), nil }), nil
	}
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%s is not there; to follow a file that is yet to be written, create it empty", path)
	case err != nil:
		return nil, err
	case info.Mode().IsRegular():
		return openGrowing(path)
	case !IsPipe(path):
		return nil, fmt.Errorf("%s is a folder or a device, not a file or a pipe", path)
	}
	return newSpool(func() (io.ReadCloser, error) { return os.Open(path) }), nil
}

// IsPipe reports whether a path leads to a pipe. "-" is standard input.
func IsPipe(path string) bool {
	info, err := os.Stat(path)
	if path == stdin {
		info, err = os.Stdin.Stat()
	}
	return err == nil && info.Mode()&(fs.ModeNamedPipe|fs.ModeSocket) != 0
}

// Kind may be called at any time. It is known before the first Batch.
func (in *Input) Kind() Kind { return Kind(in.kind.Load()) }

// Dropped counts the packets that the capturing program has reported lost.
func (in *Input) Dropped() int { return int(in.dropped.Load()) }

// Drain ends the Input where it next runs dry.
func (in *Input) Drain() { in.isDraining.Store(true) }

// Close gives up what has not been read.
func (in *Input) Close() { in.close() }

// Recycle takes back a batch of packets that has been used.
func (in *Input) Recycle(b *Batch) {
	*b = Batch{Packets: b.Packets[:0], data: b.data[:0]}
	select {
	case in.spare <- b:
	default:
	}
}

func (in *Input) signal() {
	select {
	case in.wake <- struct{}{}:
	default:
	}
}

func (in *Input) flush() {
	if b := in.pending; len(b.Packets)+len(b.Text)+len(b.Heads) == 0 && b.Hint == nil {
		return
	}
	select {
	case in.batches <- in.pending:
		in.signal()
	case <-in.closed:
	}
	select {
	case in.pending = <-in.spare:
	default:
		in.pending = &Batch{}
	}
}

// errDrained ends the reading of a source that has not ended.
var errDrained = errors.New("no longer followed")

// piece reads the current piece of an Input, and waits when it runs dry.
type piece struct{ *Input }

func (p piece) Read(b []byte) (int, error) {
	for {
		isLastLook := p.isDraining.Load()
		select {
		case <-p.closed:
			return 0, errDrained
		default:
		}
		if n, err := p.from.poll(b); n > 0 || err != nil {
			return n, err
		}
		if isLastLook {
			return 0, errDrained
		}
		p.flush()
		time.Sleep(lookEvery)
	}
}

// read tells a capture from a log by its first bytes.
func (in *Input) read(logs *ticklog.Options) error {
	magic := make([]byte, 4)
	n, err := io.ReadFull(piece{in}, magic)
	for errors.Is(err, io.EOF) { // an empty piece
		name, turnErr := in.from.turn()
		if name == "" {
			return turnErr
		}
		n, err = io.ReadFull(piece{in}, magic)
	}
	if err != nil && !errors.Is(err, io.ErrUnexpectedEOF) {
		return unlessDrained(err)
	}
	start := io.MultiReader(bytes.NewReader(magic[:n]), piece{in})
	if logs == nil || capture.MayBegin(magic[:n]) {
		return unlessDrained(in.readCapture(start))
	}
	return unlessDrained(in.readLog(start, logs))
}

func unlessDrained(err error) error {
	if errors.Is(err, errDrained) {
		return nil
	}
	return err
}

func (in *Input) setKind(kind Kind) {
	in.kind.Store(int32(kind))
	in.signal()
}

package job

import (
	"cmp"
	"errors"
	"io"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tickshark/tickshark/capture"
)

// Limited is a Source that ends early.
type Limited struct {
	capture.Source
	left     int // packets; below 0 for no limit
	deadline atomic.Int64
	packets  atomic.Int64
}

// Limit ends a source after so many packets; 0 sets no limit.
func Limit(source capture.Source, packets int) *Limited {
	l := &Limited{Source: source, left: cmp.Or(packets, -1)}
	l.deadline.Store(math.MaxInt64)
	return l
}

// StopAt ends the source when capture time passes t, so that packets which
// came before and still wait in the kernel are not lost. It may be called from
// any goroutine.
func (l *Limited) StopAt(t time.Time) { l.deadline.Store(min(l.deadline.Load(), t.UnixNano())) }

// Packets returns how many have been read. It may be called from any goroutine.
func (l *Limited) Packets() int { return int(l.packets.Load()) }

// Next implements [capture.Source].
func (l *Limited) Next(p *capture.Packet) error {
	if l.left == 0 {
		return io.EOF
	}
	err := l.Source.Next(p)
	if (err == nil || errors.Is(err, capture.ErrIdle)) && int64(p.Time) > l.deadline.Load() {
		l.left = 0
		return io.EOF
	}
	if err == nil {
		l.left--
		l.packets.Add(1)
	}
	return err
}

// saveEvery is how much of a recording a crash can lose.
const saveEvery = 250 * time.Millisecond

// Recorded is a live Source whose packets are also written to a file.
type Recorded struct {
	capture.Source
	iface string

	mutex  sync.Mutex // a display may still be reading when Finish is called
	writer *capture.Writer
	file   io.Closer // nil once finished
	saved  capture.Time
}

// Record writes what is read from the source with a writer, whose file it will close.
func Record(source capture.Source, iface string, writer *capture.Writer, file io.Closer) (*Recorded, error) {
	if err := writer.Flush(); err != nil {
		file.Close()
		return nil, err
	}
	return &Recorded{Source: source, iface: iface, writer: writer, file: file}, nil
}

// Next implements [capture.Source]. It fails when the file cannot be written.
func (r *Recorded) Next(p *capture.Packet) error {
	err := r.Source.Next(p)
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.file == nil {
		return io.EOF
	}
	if err == nil {
		err = r.writer.WriteFrom(r.iface, p)
	}
	if err != nil || p.Time.Sub(r.saved).Abs() >= saveEvery {
		r.saved = p.Time
		return cmp.Or(r.writer.Flush(), err)
	}
	return nil
}

// Finish completes and closes the file.
func (r *Recorded) Finish() error {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.writer.SetDropped(r.Status().Dropped)
	err := cmp.Or(r.writer.Close(), r.file.Close())
	r.file = nil
	return err
}

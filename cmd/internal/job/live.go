package job

import (
	"cmp"
	"errors"
	"io"
	"math"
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

// IsOver reports whether the time at which to stop has come.
func (l *Limited) IsOver() bool { return time.Now().UnixNano() > l.deadline.Load() }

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

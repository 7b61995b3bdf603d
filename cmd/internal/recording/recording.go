// Package recording saves a live capture at its own pace, whatever becomes of
// the display that reads along.
package recording

import (
	"cmp"
	"errors"
	"io"
	"sync/atomic"
	"time"

	"github.com/tickshark/tickshark/capture"
)

// saveEvery is how much of a recording a crash can lose.
const saveEvery = 250 * time.Millisecond

// Recording is a live capture that is being saved. As a [capture.Source] it
// yields the same packets, less those for which its reader was too far behind.
type Recording struct {
	capture.Source
	queue   *queue
	skipped atomic.Int64
	done    chan struct{}
	err     error // once done
}

// Start saves the source in the background until it ends, and then completes
// and closes the file. iface names the interface of the packet just read.
func Start(source capture.Source, iface func() string, writer *capture.Writer, file io.Closer) *Recording {
	r := &Recording{Source: source, queue: newQueue(maxBacklog), done: make(chan struct{})}
	go func() {
		err := r.save(iface, writer)
		writer.SetDropped(source.Status().Dropped)
		r.err = cmp.Or(err, writer.Close(), file.Close())
		close(r.done)
		r.queue.end()
	}()
	return r
}

func (r *Recording) save(iface func() string, writer *capture.Writer) error {
	var p capture.Packet
	var saved capture.Time
	for {
		err := r.Source.Next(&p)
		isIdle := errors.Is(err, capture.ErrIdle)
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case isIdle:
			r.queue.advance(p.Time)
		case err != nil:
			return err
		default:
			if err := writer.WriteFrom(iface(), &p); err != nil {
				return err
			}
			if !r.queue.put(&p) {
				r.skipped.Add(1)
			}
		}
		if isIdle || p.Time.Sub(saved).Abs() >= saveEvery {
			saved = p.Time
			if err := writer.Flush(); err != nil {
				return err
			}
		}
	}
}

// Next implements [capture.Source]. It ends with the reason why saving did.
func (r *Recording) Next(p *capture.Packet) error {
	err := r.queue.take(p)
	if errors.Is(err, io.EOF) {
		return cmp.Or(r.err, io.EOF)
	}
	return err
}

// IsDone reports whether Wait would return at once.
func (r *Recording) IsDone() bool {
	select {
	case <-r.done:
		return true
	default:
		return false
	}
}

// Wait returns once the file is complete, or could not be written.
func (r *Recording) Wait() error {
	<-r.done
	return r.err
}

// Skipped counts the packets that were saved, and that Next passes over.
func (r *Recording) Skipped() int { return int(r.skipped.Load()) }

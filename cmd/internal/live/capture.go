package live

import (
	"cmp"
	"errors"
	"io"
	"time"

	"github.com/tickshark/tickshark/capture"
)

const (
	batchPackets = 512
	batchBytes   = 128 << 10
	// idleAfter is how long a Source waits before it says that it is idle.
	idleAfter = 100 * time.Millisecond
)

func (in *Input) readCapture(first io.Reader) error {
	for r, frames := first, 0; ; r = (piece{in}) {
		var err error
		frames, err = in.readPiece(r, frames)
		if _, isDamaged := errors.AsType[*capture.DamageError](err); err != nil && !isDamaged {
			return err
		}
		name, turnErr := in.from.turn()
		if name == "" {
			return cmp.Or(turnErr, err)
		}
		in.flush()
		in.pending.Piece = &capture.Piece{Name: name, Before: frames}
	}
}

// readPiece returns the number of frames so far.
func (in *Input) readPiece(r io.Reader, frames int) (int, error) {
	source, err := capture.NewReader(r)
	if err != nil {
		return frames, err
	}
	defer source.Close()
	in.setKind(Capture)
	defer func() { in.dropped.Store(max(in.dropped.Load(), int64(source.Status().Dropped))) }()
	before := frames
	for p := (capture.Packet{}); ; {
		if err := source.Next(&p); errors.Is(err, io.EOF) {
			return frames, nil
		} else if err != nil {
			return frames, err
		}
		frames = before + p.Frame
		in.add(p, frames)
	}
}

func (in *Input) add(p capture.Packet, frame int) {
	if b := in.pending; len(b.Packets) == batchPackets || len(b.data)+len(p.Data) > batchBytes {
		in.flush()
	}
	b := in.pending
	b.data = append(b.data, p.Data...)
	p.Frame, p.Data, p.Secrets = frame, b.data[len(b.data)-len(p.Data):], append([]byte(nil), p.Secrets...)
	b.Packets = append(b.Packets, p)
}

// Source returns the packets of an Input that was opened for captures alone.
func (in *Input) Source() capture.Source { return &source{Input: in, batch: &Batch{}} }

type source struct {
	*Input
	batch *Batch
	at    int
	time  capture.Time // how far it has come; 0 before the first packet
}

func (s *source) Next(p *capture.Packet) error {
	for s.at == len(s.batch.Packets) {
		select {
		case next, isOpen := <-s.Batches:
			if !isOpen && s.Err != nil {
				return s.Err
			} else if !isOpen {
				return io.EOF
			}
			s.Recycle(s.batch)
			s.batch, s.at = next, 0
		case <-time.After(idleAfter):
			if s.time != 0 {
				s.time = s.time.Add(idleAfter)
			}
			*p = capture.Packet{Time: s.time}
			return capture.ErrIdle
		}
	}
	*p = s.batch.Packets[s.at]
	s.at, s.time = s.at+1, p.Time
	return nil
}

func (s *source) Status() capture.Status { return capture.Status{Dropped: s.Dropped()} }

func (s *source) Close() error {
	s.Input.Close()
	return nil
}

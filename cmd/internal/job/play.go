package job

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/analyze"
)

// flushEvery is the longest that output waits in a buffer while packets flow.
const flushEvery = 50 * time.Millisecond

// awaitSilent is how long a silent pipe holds back the others' packets, and
// then how often it is asked again.
const awaitSilent = 500 * time.Millisecond

// Sink takes messages and alerts as they come.
type Sink interface {
	Message(*dissect.Message)
	Alert(dissect.Alert)
	// Flush passes on what is buffered. An error ends the run.
	Flush() error
}

// track is a capture that is being played.
type track struct {
	source  capture.Source
	capture *analyze.Capture
	offset  time.Duration // how far its clock is ahead of the first capture's
	next    capture.Packet
	isIdle  bool // next is no packet, but only how far time has come
	// silentSince is when it went idle, and askedAt when it last was, by the wall clock.
	silentSince, askedAt time.Time
}

func (t *track) alignedTime() capture.Time { return t.next.Time.Add(-t.offset) }

// read fetches the next packet. At the end it closes the capture and reports false.
func (t *track) read() (bool, error) {
	err := t.source.Next(&t.next)
	wasSilent := t.isIdle && !t.askedAt.IsZero()
	t.isIdle = err != nil && errors.Is(err, capture.ErrIdle)
	if t.isIdle {
		t.askedAt = time.Now()
		if !wasSilent {
			t.silentSince = t.askedAt
		}
	}
	if err == nil || t.isIdle {
		return true, nil
	}
	err = t.capture.Ended(err)
	t.close()
	return false, err
}

// isResting reports whether the track has long been silent, and was just asked.
func (t *track) isResting() bool {
	return t.isIdle && t.askedAt.Sub(t.silentSince) >= awaitSilent && time.Since(t.askedAt) < awaitSilent
}

func (t *track) close() {
	t.capture.Dropped(t.source.Status().Dropped)
	t.capture.Close()
}

// player feeds several captures to the analysis side by side.
type player struct {
	tracks []*track // those that have not ended
	sink   Sink
	pace   pace
	isDue  atomic.Bool // time to flush, and to see whether to go on
}

// Play analyses the captures side by side in order of time, with their clocks
// aligned where that can be done. A speed above 0 paces them: 1 is real time.
//
// When ctx is done the captures end there, which is no error. After an error
// in reading or writing, the Outcome covers what came before.
func (j *Job) Play(ctx context.Context, sink Sink, speed float64) (*Outcome, error) {
	analysis, captures, err := j.start(analyze.Observer{Message: sink.Message, Alert: sink.Alert})
	if err != nil {
		return nil, err
	}
	p := &player{sink: sink, pace: pace{speed: speed}}
	for i, offset := range j.clockOffsets() {
		// Each track begins idle at time 0, so that it is read first.
		p.tracks = append(p.tracks, &track{source: j.Captures[i].Source, capture: captures[i], offset: offset, isIdle: true})
	}
	err = p.play(ctx)
	for _, t := range p.tracks {
		t.close()
	}
	if flushErr := sink.Flush(); err == nil {
		err = flushErr
	}
	return j.finish(analysis, captures), err
}

func (p *player) play(ctx context.Context) error {
	timer := time.AfterFunc(flushEvery, func() { p.isDue.Store(true) })
	defer timer.Stop()
	for len(p.tracks) > 0 {
		t := p.earliest()
		wait := p.pace.wait(t)
		if t.isIdle || wait > 0 || p.isDue.Load() {
			if t.isIdle {
				t.capture.Advance(t.next.Time)
			}
			p.isDue.Store(false)
			timer.Reset(flushEvery)
			if err := p.sink.Flush(); err != nil || !sleep(ctx, wait) {
				return err
			}
		}
		if !t.isIdle {
			t.capture.Packet(&t.next)
		}
		if more, err := t.read(); !more {
			p.tracks = slices.DeleteFunc(p.tracks, func(other *track) bool { return other == t })
			if err != nil {
				return err
			}
			if !slices.ContainsFunc(p.tracks, func(other *track) bool { return other.next.Frame > 1 }) {
				p.pace.restart() // the hours between unrelated captures are not worth waiting for
			}
		}
	}
	return nil
}

// earliest returns the track to go on with. If all are resting, they take turns.
func (p *player) earliest() (earliest *track) {
	if len(p.tracks) == 1 {
		return p.tracks[0]
	}
	for _, t := range p.tracks {
		if !t.isResting() && (earliest == nil || t.alignedTime() < earliest.alignedTime()) {
			earliest = t
		}
	}
	if earliest == nil {
		return slices.MinFunc(p.tracks, func(a, b *track) int { return a.askedAt.Compare(b.askedAt) })
	}
	return earliest
}

// sleep reports false if ctx is done.
func sleep(ctx context.Context, d time.Duration) bool {
	if d > 0 {
		select {
		case <-ctx.Done():
		case <-time.After(d):
		}
	}
	return ctx.Err() == nil
}

// pace maps capture time to the wall clock.
type pace struct {
	speed        float64 // 0 for no pacing
	origin, last capture.Time
	began        time.Time
}

func (p *pace) restart() { p.origin = 0 }

// wait returns how long it is until the track's next packet is due.
func (p *pace) wait(t *track) time.Duration {
	if p.speed == 0 || t.isIdle || t.next.Time == 0 {
		return 0
	}
	if p.origin == 0 {
		p.origin, p.began = t.alignedTime(), time.Now()
	} else if back := p.last.Sub(t.alignedTime()); back > 0 { // the clock was set back, which takes no time
		p.origin = p.origin.Add(-back)
	}
	p.last = t.alignedTime()
	return time.Duration(float64(t.alignedTime().Sub(p.origin))/p.speed) - time.Since(p.began)
}

package analyze

import (
	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
)

// And returns an Observer that also tells another of packets, messages and alerts.
func (o Observer) And(other Observer) Observer {
	if first := o.Packet; first == nil {
		o.Packet = other.Packet
	} else if other.Packet != nil {
		o.Packet = func(source string, p *capture.Packet) {
			first(source, p)
			other.Packet(source, p)
		}
	}
	o.Message, o.Alert = both(o.Message, other.Message), both(o.Alert, other.Alert)
	return o
}

func both[T any](first, second func(T)) func(T) {
	switch {
	case first == nil:
		return second
	case second == nil:
		return first
	}
	return func(event T) {
		first(event)
		second(event)
	}
}

// watchedMatch tells [Observer.Stream] of a match's ticks.
type watchedMatch struct {
	dissect.Match
	capture *Capture
}

func (m watchedMatch) Stream(link dissect.Link, info dissect.StreamInfo) dissect.Stream {
	stream := m.Match.Stream(link, info)
	if info.Kind == dissect.Setup {
		return stream
	}
	return watchedStream{stream, m.capture.observer.Stream(m.capture.name)}
}

type watchedStream struct {
	dissect.Stream
	note func(tick int64)
}

func (s watchedStream) Add(sample dissect.Sample) {
	s.note(sample.Tick)
	s.Stream.Add(sample)
}

package history

import (
	"math"
	"net/netip"
	"slices"
	"time"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/unknown"
)

// Limits for each capture.
const (
	maxLanes    = 1024
	MaxPictures = 256
	maxMetrics  = 8 // in a lane
)

// standstill is how long a lane must repeat one tick to count as standing still.
const standstill = time.Second

// Frames is a sorted list of frame numbers, with repeats.
type Frames []uint32

// Before counts the entries below a frame.
func (f Frames) Before(frame int) int {
	if n := len(f); n == 0 || int(f[n-1]) < frame {
		return n
	}
	i, _ := slices.BinarySearch(f, uint32(max(frame, 0)))
	return i
}

// Count counts the entries from one frame up to, but not including, another.
func (f Frames) Count(from, to int) int { return f.Before(to) - f.Before(from) }

// Histogram counts the entries between each two of some rising frames.
func (f Frames) Histogram(bounds []int) []int {
	counts := make([]int, len(bounds)-1)
	f = f[f.Before(bounds[0]):]
	guess := len(f) / max(len(counts), 1)
	for i := range counts {
		// Traffic is mostly even, so the end lies near the guess, in memory too.
		low, high := max(guess-1, 0), guess+1
		for step := 2; low > 0 && (low > len(f) || int(f[low-1]) >= bounds[i+1]); step *= 2 {
			low = max(low-step, 0)
		}
		for step := 2; high < len(f) && int(f[high]) < bounds[i+1]; step *= 2 {
			high += step
		}
		guess = low + f[low:min(high, len(f))].Before(bounds[i+1])
		counts[i], f = guess, f[guess:]
	}
	return counts
}

func (f *Frames) add(frame int) (at int) {
	at = f.Before(frame + 1)
	*f = slices.Insert(*f, at, uint32(frame))
	return at
}

// Series is numbers by frame.
type Series struct {
	Frames Frames
	Values []float32
}

func (s *Series) add(frame int, value float32) {
	s.Values = slices.Insert(s.Values, s.Frames.add(frame), value)
}

func (s *Series) trim(first int) {
	n := s.Frames.Before(first)
	s.Frames, s.Values = s.Frames[n:], s.Values[n:]
}

// Max returns the highest value from one frame up to, but not including, another.
func (s *Series) Max(from, to int) (value float32, ok bool) {
	values := s.Values[s.Frames.Before(from):s.Frames.Before(to)]
	if len(values) == 0 {
		return 0, false
	}
	value = values[0]
	for _, v := range values {
		if v > value {
			value = v
		}
	}
	return value, true
}

// Measured is the series of one metric.
type Measured struct {
	dissect.Metric
	Series
}

// Lane is what one address sent in one protocol.
type Lane struct {
	Source   *Source
	Address  netip.AddrPort
	Protocol string
	HasTicks bool

	Sent    Frames
	Stalled Frames // sent while its tick had stood still
	Alerts  Series // the Gravity of each
	Metrics []*Measured

	tick      int64
	tickSince capture.Time
	tickFrame int
	isStalled bool
}

type laneKey struct {
	address  netip.AddrPort
	protocol string
}

// laneOf returns nil past the limit, and for an unknown flow.
func (s *Source) laneOf(at dissect.Place) *Lane {
	key := laneKey{at.Src(), at.Flow.Protocol}
	if lane := s.laneAt[key]; lane != nil || !key.address.IsValid() || key.protocol == unknown.Name {
		return lane
	}
	if len(s.Lanes) >= maxLanes {
		s.Overflowed = true
		return nil
	}
	s.laneAt[key] = &Lane{Source: s, Address: key.address, Protocol: key.protocol}
	s.Lanes = append(s.Lanes, s.laneAt[key])
	return s.laneAt[key]
}

func (l *Lane) add(m *dissect.Message) {
	if l == nil {
		return
	}
	l.Sent.add(m.Frame)
	switch {
	case !m.HasTick || m.Frame < l.tickFrame:
	case !l.HasTicks || m.Tick != l.tick:
		l.HasTicks, l.tick, l.tickSince, l.tickFrame, l.isStalled = true, m.Tick, m.Time, m.Frame, false
	case l.isStalled:
		l.Stalled.add(m.Frame)
	case m.Time.Sub(l.tickSince) > standstill:
		l.isStalled = true
		l.Stalled = append(l.Stalled[:l.Stalled.Before(l.tickFrame+1)], l.Sent[l.Sent.Before(l.tickFrame+1):]...)
	}
}

func (h *History) addMeasurement(m dissect.Measurement) {
	h.Lock()
	defer h.Unlock()
	s, c := h.locate(m.Place)
	value := float32(m.Value)
	if c == nil || !(math.Abs(float64(value)) <= math.MaxFloat32) {
		return
	}
	lane := s.laneOf(m.Place)
	if lane == nil {
		return
	}
	i := slices.IndexFunc(lane.Metrics, func(known *Measured) bool { return known.Name == m.Name })
	if i < 0 {
		i = len(lane.Metrics)
		if i == maxMetrics {
			return
		}
		lane.Metrics = append(lane.Metrics, &Measured{Metric: m.Metric})
	}
	lane.Metrics[i].add(m.Frame, value)
	c.indexed += pointCost
}

// Pictures lists the frames in which one flow changed its boards, or carried terrain.
type Pictures struct {
	Source *Source
	picturesKey
	Frames Frames
}

type picturesKey struct {
	Flow      *dissect.Flow
	IsTerrain bool
}

func pictureOf(m *dissect.Message) (key picturesKey, ok bool) {
	switch m.View.(type) {
	case dissect.GridView:
		return picturesKey{m.Flow, false}, true
	case dissect.HeightMapView:
		return picturesKey{m.Flow, true}, true
	}
	return key, false
}

func (s *Source) notePicture(m *dissect.Message) {
	key, ok := pictureOf(m)
	if !ok {
		return
	}
	if s.picturesAt[key] == nil {
		if len(s.Pictures) >= MaxPictures {
			s.Overflowed = true
			return
		}
		s.picturesAt[key] = &Pictures{Source: s, picturesKey: key}
		s.Pictures = append(s.Pictures, s.picturesAt[key])
	}
	s.picturesAt[key].Frames.add(m.Frame)
}

// Row returns the message of entry i of Frames.
func (p *Pictures) Row(i int) Row {
	frame := int(p.Frames[i])
	skip := i - p.Frames.Before(frame)
	c := p.Source.chunkOf(frame)
	messages := c.messagesOf(frame - c.first)
	for nth := range messages {
		m := c.message(&messages[nth], 0)
		if key, ok := pictureOf(&m); ok && key == p.picturesKey {
			skip--
			if skip < 0 {
				return p.Source.row(c, frame-c.first, messages, nth)
			}
		}
	}
	panic("history: a picture's message is not held")
}

// trimIndexes forgets the frames before first.
func (s *Source) trimIndexes(first int) {
	s.Alerts.trim(first)
	s.roster.trim(first)
	for _, f := range s.Flows {
		f.Frames = f.Frames[f.Frames.Before(first):]
	}
	for _, l := range s.Lanes {
		l.Sent, l.Stalled = l.Sent[l.Sent.Before(first):], l.Stalled[l.Stalled.Before(first):]
		l.Alerts.trim(first)
		for _, m := range l.Metrics {
			m.trim(first)
		}
	}
	s.Lanes = slices.DeleteFunc(s.Lanes, func(l *Lane) bool {
		isEmpty := len(l.Sent) == 0 && len(l.Alerts.Frames) == 0
		if isEmpty {
			delete(s.laneAt, laneKey{l.Address, l.Protocol})
		}
		return isEmpty
	})
	s.Pictures = slices.DeleteFunc(s.Pictures, func(p *Pictures) bool {
		p.Frames = p.Frames[p.Frames.Before(first):]
		if len(p.Frames) == 0 {
			delete(s.picturesAt, p.picturesKey)
		}
		return len(p.Frames) == 0
	})
}
